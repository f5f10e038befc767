import { plainDialect } from "../agent/plain-dialect.js";
import { serve } from "../agent/serve.js";
import type { Script } from "../script.js";
import type { Invocation } from "./invocation.js";
import { toolFor } from "./tools.js";

/** `agy acp`. Its tools carry agy's own arguments, its errors are text, and only its `default` mode asks for all. */
export function serveAcp(agy: Invocation): Promise<void> {
  const withErrorsAsText: Script = JSON.parse(JSON.stringify(agy.script), (_, value) =>
    typeof value?.fail === "string" ? `\n⚠ ${value.fail}\n` : value,
  );
  const modes = ["default", "accept-edits", "plan"];
  const refusal = { error: { code: -32000, message: "Authentication required" } };
  const script: Script = {
    ...withErrorsAsText,
    modes: agy.since("1.5.7") ? ["auto", ...modes] : modes,
    models: [
      { id: "gemini-3.8-flash", label: "Gemini 3.8 Flash" },
      { id: "gemini-3.1-pro", label: "Gemini 3.1 Pro" },
    ],
    config: { thought_level: ["high", "medium", "low"] },
    initialize: { agentInfo: { name: "Antigravity ACP Server", version: agy.version } },
    ...(agy.script.signedOut && { before: { "session/new": refusal } }),
  };
  const runtime = { ...agy.runtime, script };
  const dialect = plainDialect(runtime);
  return serve(runtime, {
    ...dialect,
    useTool(step, exchange) {
      const mode = exchange.session?.settings.mode;
      const unasked =
        agy.flag("dangerously-skip-permissions") || mode === "auto" || (mode === "accept-edits" && "write" in step);
      const tool = "read" in step || "write" in step || "run" in step ? toolFor(step, agy) : undefined;
      const fields = tool && { title: `Run ${tool.name}?`, rawInput: tool.args };
      return dialect.useTool({ fields, ...step, ...(unasked && { ask: false }) }, exchange);
    },
  });
}
