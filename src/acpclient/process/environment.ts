import type { ResolvedAdapter } from "../adapter.js";
import { SubagentError } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { Env } from "../request.js";

export const DEPTH = "ACP_SUBAGENTS_DEPTH";
const MAX_DEPTH = "ACP_SUBAGENTS_MAX_DEPTH";

/** How many agents lie between the first orchestrator and the one about to start. Throws past the limit. */
export function nextDepth(env: Env): number {
  const depth = (Number(env[DEPTH]) || 0) + 1;
  const limit = Number.parseInt(env[MAX_DEPTH] ?? "", 10);
  if (depth <= (Number.isNaN(limit) ? LIMITS.depth : limit)) return depth;
  throw new SubagentError(
    "depth_limit",
    `Refused to start an agent ${depth} levels deep: subagents are starting subagents.`,
    `Do the task without delegating it, or raise ${MAX_DEPTH}.`,
  );
}

export function withoutForeignKeys({ adapter, isVendorKey }: ResolvedAdapter, env: Env = {}): Env {
  const isForeignKey = (name: string): boolean => isVendorKey(name) && !adapter.credentials?.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isForeignKey(name)));
}
