import { AgyMode } from "./agy-mode/mode.js";
import type { Pi } from "./host/api.js";
import { tell } from "./host/screen.js";
import { afterLoading } from "./host/start.js";
import { hasTool } from "./host/tools.js";

/** Gives Gemini models the tool names that they were tuned on. */
export default function agyMode(pi: Pi): void {
  let mode: AgyMode | undefined;
  afterLoading(pi, (ctx) => {
    if (!hasTool(pi, "view_file")) mode = new AgyMode(pi);
    else tell(ctx, "Another extension provides view_file. To use acp-subagents' agy mode, `pi remove` it.", "warning");
  });
  for (const event of ["session_start", "session_tree", "model_select"] as const) {
    pi.on(event, (_event, ctx) => mode?.sync(ctx));
  }
  pi.on("before_agent_start", (run, ctx) => mode?.startRun(run, ctx));
}
