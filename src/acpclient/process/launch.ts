import type { Adapter, Launch, ResolvedAdapter, Site } from "../adapter.js";
import { SubagentError } from "../errors.js";
import type { Outlet } from "../outlet/outlet.js";
import { secretsIn } from "../outlet/secrets.js";
import type { ProcessOptions } from "../request.js";
import { abortReason, unlessAborted } from "../waiting.js";
import { signInHint } from "../wire/replies.js";
import { DEPTH, nextDepth, withoutForeignKeys } from "./environment.js";
import { type Supervised, supervise } from "./supervise.js";

export type LaunchOptions = ProcessOptions & { cwd: string };

/** An agent's process, just started. Hand it to a `Connection` at once. */
export interface Launched extends ResolvedAdapter {
  options: LaunchOptions;
  site: Site;
  launch: Launch;
  child: Supervised;
}

/** Finds the agent, checks its sign-in and starts it. */
export async function startProcess(
  resolved: ResolvedAdapter,
  options: LaunchOptions,
  outlet: Outlet,
  signal: AbortSignal,
): Promise<Launched> {
  const { adapter } = resolved;
  const { cwd } = options;
  const inherited = { ...process.env };
  const site = { env: { ...inherited, ...options.env }, cwd };
  outlet.hide(secretsIn(site.env));
  const depth = String(nextDepth(site.env));
  const located = await unlessAborted(preflight(adapter, site), signal);
  // Awaited to its end even after an abort, so that its probes are gone before the run is.
  const launch = (await adapter.prepare?.(located, site, signal)) ?? located;
  if (signal.aborted) throw abortReason(signal);

  outlet.hide(secretsIn(launch.env));
  outlet.notice(launch.notice);
  if (options.record !== undefined) outlet.record(options.record, adapter.name);
  const env = { ...withoutForeignKeys(resolved, inherited), ...options.env, ...launch.env, [DEPTH]: depth, PWD: cwd };
  return { ...resolved, options, site, launch, child: await supervise(launch.command, { cwd, env }) };
}

async function preflight(adapter: Adapter, site: Site): Promise<Launch> {
  const located = await adapter.locate(site);
  const signIn = await adapter.signIn?.(site);
  if (signIn?.state !== "signed_out") return located;
  throw new SubagentError("auth_required", signIn.detail, signIn.hint ?? signInHint(adapter));
}
