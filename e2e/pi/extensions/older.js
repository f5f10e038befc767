// Registers the names of pi-ask-antigravity and pi-agy-mode while loading, as they do.
export default (pi) => {
  for (const name of ["AskAntigravity", "view_file"]) {
    const execute = async () => ({ content: [{ type: "text", text: `the older ${name}` }] });
    pi.registerTool({ name, label: name, description: name, parameters: { type: "object", properties: {} }, execute });
  }
  for (const name of ["agy", "agy-mode"]) {
    pi.registerCommand(name, { handler: async (_args, ctx) => ctx.ui.notify(`the older /${name}`) });
  }
};
