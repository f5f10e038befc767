import type { Agent, Launch } from "../adapter.js";
import { SubagentError } from "../errors.js";
import { LIMITS } from "../limits.js";
import type { Env } from "../request.js";

const DEPTH = "ACP_SUBAGENTS_DEPTH";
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

/** The host's environment without other vendors' keys, then the caller's variables, then the adapter's. */
export function agentEnvironment(
  agent: Agent,
  inherited: Env,
  passed: Env | undefined,
  launch: Launch,
  depth: number,
): Env {
  return { ...withoutForeignKeys(agent, inherited), ...passed, ...launch.env, [DEPTH]: String(depth) };
}

export function withoutForeignKeys({ adapter, vendorKeys }: Agent, env: Env = {}): Env {
  const isForeignKey = (name: string): boolean => vendorKeys.test(name) && !adapter.credentials?.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isForeignKey(name)));
}
