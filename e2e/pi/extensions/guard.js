// A permission extension that knows only pi's own tools. It records their calls, blocks some and rewrites others.
import { appendFileSync } from "node:fs";

export default (pi) =>
  pi.on("tool_call", ({ toolName, input }) => {
    if (!["read", "write", "edit", "bash"].includes(toolName)) return;
    appendFileSync("guard.jsonl", `${JSON.stringify({ toolName, ...input })}\n`);
    if (/forbidden/.test(input.path ?? input.command)) return { block: true, reason: "The guard says no." };
    if (input.command) input.command = input.command.replace("REWRITE_ME", "rewritten");
  });
