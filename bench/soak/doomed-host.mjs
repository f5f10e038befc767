// A host that runs the agent on its command line, says when the turn is under way, and waits to be killed.
import { custom, start } from "../../dist/index.js";

for await (const event of start(custom({ command: process.argv.slice(2) }), { prompt: "go" }).events) {
  if (event.type === "message") console.log("working");
}
