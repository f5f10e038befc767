import type { Context, Pi } from "./api.js";

/**
 * Calls `register` once all extensions have loaded. Pi refuses to start if two of them register one tool name while
 * loading, and only afterwards can we see which names are free. An SDK host may never send `session_start`.
 */
export function afterLoading(pi: Pi, register: (ctx: Context) => void): void {
  let done = false;
  const once = (_event: unknown, ctx: Context): void => {
    if (done) return;
    done = true;
    if (typeof pi.getSettings !== "function") throw new Error("acp-subagents needs pi 1.2.0 or later. Update pi.");
    register(ctx);
  };
  pi.on("session_start", once);
  pi.on("before_agent_start", once);
}
