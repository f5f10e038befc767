import type { ResolvedAdapter } from "../adapter.js";
import { SubagentError } from "../errors.js";
import { LIMITS } from "../limits.js";
import { holdsSecret } from "../outlet/secrets.js";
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

/** A proxy's address may hold a password, but nothing can be reached without it. */
const PROXY = /(^|_)(https?|all|ftp|config)_proxy$/i;

/** The names in `env` that hold secrets, other than the agent's own and those that the caller has `named`. */
export function secretVariables({ adapter }: ResolvedAdapter, env: Env, named: string[]): string[] {
  const isWanted = (name: string): boolean =>
    named.includes(name) || PROXY.test(name) || Boolean(adapter.credentials?.test(name));
  const names = Object.keys(env).filter((name) => holdsSecret(name, env[name]) && !isWanted(name));
  // Git refuses to run if one of the settings that it was told to count is missing.
  return names.some((name) => /^GIT_CONFIG_(KEY|VALUE)_/.test(name)) ? [...names, "GIT_CONFIG_COUNT"] : names;
}

export function withoutForeignKeys({ adapter, isVendorKey }: ResolvedAdapter, env: Env = {}): Env {
  const isForeignKey = (name: string): boolean => isVendorKey(name) && !adapter.credentials?.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isForeignKey(name)));
}
