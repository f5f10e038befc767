import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Launch, ResolvedAdapter, Site } from "../adapter.js";
import { SubagentError } from "../errors.js";
import type { Outlet } from "../outlet/outlet.js";
import { secretsIn } from "../outlet/secrets.js";
import { rulesOf } from "../permissions/policy.js";
import type { CheckedSessionOptions, Env } from "../request.js";
import { abortReason, unlessAborted } from "../waiting.js";
import { signInHint } from "../wire/replies.js";
import { DEPTH, nextDepth, secretVariables, withoutForeignKeys } from "./environment.js";
import { chooseMeans } from "./sandbox/choose.js";
import { planWalls } from "./sandbox/plan.js";
import { reachOf } from "./sandbox/reach.js";
import { Sandbox } from "./sandbox/sandbox.js";
import { Servers } from "./sandbox/servers.js";
import { type Supervised, supervise } from "./supervise.js";

const TRUST = "ACP_SUBAGENTS_TRUST_PROJECT";

/** An agent's process, just started. Hand it to a `Connection` at once. */
export interface Launched extends ResolvedAdapter {
  options: CheckedSessionOptions;
  site: Site;
  launch: Launch;
  /** All that the process has. */
  env: Env;
  child: Supervised;
  sandbox?: Sandbox;
  /** With a sandbox. */
  servers?: Servers;
  /** The variables that a level below `all` withholds from it. */
  secrets: string[];
}

/** Finds the agent, checks its sign-in and starts it. */
export async function startProcess(
  resolved: ResolvedAdapter,
  options: CheckedSessionOptions,
  outlet: Outlet,
  signal: AbortSignal,
): Promise<Launched> {
  const { adapter } = resolved;
  const { cwd } = options;
  const inherited = { ...process.env };
  const site = siteOf(options);
  outlet.hide(secretsIn(site.env));
  const depth = String(nextDepth(site.env));
  const located = await unlessAborted(preflight(adapter, site), signal);
  const means = chooseMeans(options, located.command);
  // Awaited to its end even after an abort, so that its probes are gone before the run is.
  const launch = (await adapter.prepare?.(located, site, signal)) ?? located;
  const launchSite = { ...site, env: { ...site.env, ...launch.env } };
  const plan = means && (await planWalls(resolved, launch, launchSite, reachOf(options)));
  const sandbox = plan && new Sandbox(means, plan, resolved, launchSite, launch.command, options.place?.layers ?? []);
  if (signal.aborted) throw abortReason(signal);
  if (!sandbox && launch.hooks?.length) {
    const message = `${adapter.name} would obey ${launch.hooks[0]}, which can make it act without asking.`;
    throw new SubagentError("denied", message, "If you trust this project, set `trust`. A sandbox would hide that.");
  }

  outlet.hide(secretsIn(launch.env));
  outlet.notice(launch.notice);
  outlet.notice(sandbox?.notice);
  if (options.record !== undefined) outlet.record(options.record, adapter.name);
  const needed = adapter.signInNeeds?.(site).variables ?? [];
  const passed: Env = {
    ...withoutForeignKeys(resolved, inherited),
    ...Object.fromEntries(needed.map((name) => [name, inherited[name]])),
  };
  const secrets = secretVariables(resolved, passed, [...needed, ...Object.keys(options.env ?? {})]);
  if (withholdsSecrets(options)) for (const name of secrets) passed[name] = undefined;
  const env = { ...passed, ...options.env, ...options.place?.env, ...launch.env, [DEPTH]: depth, PWD: cwd };
  const command = (scratch: string): string[] => {
    const { compileCache } = launch;
    if (compileCache && existsSync(compileCache))
      symlinkSync(compileCache, join(scratch, "node-compile-cache"), "junction");
    return sandbox?.wrap(scratch) ?? launch.command;
  };
  const child = await supervise(command, { cwd, env });
  const servers = sandbox && new Servers({ cwd, env }, child.scratch, (line) => outlet.log("stderr", line));
  return { ...resolved, options, site, launch, env, child, sandbox, servers, secrets };
}

/** Whether the process has the walls and the variables that one started for `wanted` would have. */
export async function suits(
  { options, launch, sandbox, secrets }: Launched,
  wanted: CheckedSessionOptions,
): Promise<boolean> {
  if (secrets.length > 0 && withholdsSecrets(options) !== withholdsSecrets(wanted)) return false;
  const kindsOf = ({ mcpServers = [] }: CheckedSessionOptions): string => mcpServers.map((one) => "url" in one).join();
  if (launch.isForItsServers && kindsOf(options) !== kindsOf(wanted)) return false;
  const means = chooseMeans(wanted, launch.command);
  if (!means || !sandbox) return !means && !sandbox;
  const [has, needs] = [options, wanted].map((one) => JSON.stringify({ ...reachOf(one), demand: undefined }));
  return has === needs && sandbox.isCurrent();
}

function withholdsSecrets({ allow }: CheckedSessionOptions): boolean {
  return rulesOf(allow).level !== "all";
}

function siteOf({ cwd, env: given, trust, place, mcpServers }: CheckedSessionOptions): Site {
  const env = { ...process.env, ...given };
  return { cwd, env, trust: trust ?? env[TRUST] === "1", origin: place?.origin, mcpServers };
}

async function preflight(adapter: Adapter, site: Site): Promise<Launch> {
  const located = await adapter.locate(site);
  const signIn = await adapter.signIn?.(site);
  if (signIn?.state !== "signed_out") return located;
  throw new SubagentError("auth_required", signIn.detail, signIn.hint ?? signInHint(adapter));
}
