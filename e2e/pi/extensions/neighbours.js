// Stands in for the extensions whose tools agy mode renames. They register late, and answer with their arguments.
const echo = (name, more) => ({
  name,
  label: name,
  description: name,
  parameters: { type: "object", properties: {} },
  execute: async (_id, args) => ({ content: [{ type: "text", text: `${name} ${JSON.stringify(args)}` }] }),
  ...more,
});

export default (pi) => {
  pi.registerTool(echo("schedule", { promptGuidelines: ["The neighbour's own rule."] }));
  pi.registerCommand("arrive", {
    handler: async () => {
      for (const name of ["web_search", "fetch_content", "steer_subagent", "ask_user_question"])
        pi.registerTool(echo(name));
    },
  });
  pi.registerCommand("again", { handler: (_args, ctx) => ctx.reload() });
};
