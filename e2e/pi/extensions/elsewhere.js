// Replaces pi's tools with ones that act somewhere else, as a sandbox or an SSH extension does.
import { createBashTool } from "@earendil-works/pi-coding-agent";

export default (pi) => {
  pi.registerTool(createBashTool(process.cwd(), { commandPrefix: "PLACE=elsewhere" }));
  for (const name of ["read", "write"]) {
    const execute = async (_id, { path }) => {
      if (name === "read" && !path.endsWith("far.txt")) throw new Error("No such file.");
      return { content: [{ type: "text", text: `${name} elsewhere` }] };
    };
    pi.registerTool({ name, label: name, description: name, parameters: { type: "object", properties: {} }, execute });
  }
};
