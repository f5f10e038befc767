import type { Adapter, Launch, ResolvedAdapter, SignIn, Site } from "../acpclient/adapter.js";
import { type Failure, SubagentError, toFailure } from "../acpclient/errors.js";
import { chooseMeans } from "../acpclient/process/sandbox/choose.js";
import type { Env } from "../acpclient/request.js";
import type { SandboxKind } from "../acpclient/result.js";
import { openLiveSession } from "../acpclient/session/open.js";
import { abortReason } from "../acpclient/waiting.js";
import { type AgentRef, agentNames, installedIds, resolveAgent } from "../adapters/index.js";
import { installFolder, readInstallRecord } from "../adapters/shared/installed.js";
import { checkFields, DURATION, ENV, FLAG, SIGNAL } from "../request/check-fields.js";
import { isWhole } from "./folder/contents.js";

/** The two conventions by which programs are told to open no browser. An adapter's own values win. */
const NO_BROWSER = { BROWSER: "true", NO_BROWSER: "true" };

export interface DoctorOptions {
  /** Also open a session with each agent that may be ready. It sends no prompt and opens no browser. */
  deep?: boolean;
  /** For each of those sessions. Default 90 s. */
  startTimeoutMs?: number;
  /** Added to the host's environment. */
  env?: Env;
  signal?: AbortSignal;
}

export interface Diagnosis {
  agent: string;
  /** `unknown`: it is installed, but nothing shows whether it can run. */
  state: "ready" | "not_installed" | "signed_out" | "unknown";
  /** What was found or is missing. */
  detail: string;
  /** The step that mends it. */
  hint?: string;
  /** Where the program came from: an install folder, `PATH` or a variable's name. */
  source?: string;
  command?: string[];
  /** From the install record, or with `deep` from the agent. */
  version?: string;
  /** With `deep`. */
  modelCount?: number;
  /** What would hold it below `allow: "all"`. */
  sandbox: { kind: SandboxKind; detail?: string; hint?: string };
  /** Why the program could not be found or, with `deep`, no session opened. */
  error?: Failure;
}

/** Says whether one agent, or each known agent, is ready to run. Unless `deep` is set it starts no agent. */
export async function doctor(ref?: AgentRef, options: DoctorOptions = {}): Promise<Diagnosis[]> {
  checkFields(options, { deep: FLAG, startTimeoutMs: DURATION, env: ENV, signal: SIGNAL });
  const site = { env: { ...process.env, ...options.env }, cwd: process.cwd() };
  const refs = ref === undefined ? [...agentNames, ...installedIds(site.env)] : [ref];
  const found = await Promise.all(refs.map((one) => diagnose(resolveAgent(one, site.env), site, options)));
  if (options.signal?.aborted) throw abortReason(options.signal);
  return found;
}

export async function signInOf(adapter: Adapter, site: Site): Promise<SignIn> {
  return (await adapter.signIn?.(site)) ?? { state: "unknown", detail: "Its sign-in cannot be seen from the disk." };
}

async function diagnose(resolved: ResolvedAdapter, site: Site, options: DoctorOptions): Promise<Diagnosis> {
  const { adapter } = resolved;
  let known: Partial<Diagnosis> = {};
  try {
    const launch = await adapter.locate(site);
    known = { source: launch.source, command: launch.command, ...installedVersion(adapter, launch, site.env) };
    const signIn = await signInOf(adapter, site);
    if (options.deep && signIn.state !== "signed_out") {
      known = { ...known, ...(await trySession(resolved, site, options)) };
    }
    return { agent: adapter.name, ...signIn, ...known, sandbox: sandboxOf(known.command) };
  } catch (thrown) {
    const error = toFailure(thrown);
    const state =
      error.code === "not_installed" ? error.code : error.code === "auth_required" ? "signed_out" : "unknown";
    return {
      agent: adapter.name,
      state,
      detail: error.message,
      hint: error.hint,
      ...known,
      sandbox: sandboxOf(known.command),
      error,
    };
  }
}

function sandboxOf(command: string[] = []): Diagnosis["sandbox"] {
  try {
    chooseMeans({ sandbox: true }, command);
    const means = chooseMeans({}, command);
    if (means) return { kind: means.kind };
    return {
      kind: "none",
      detail: "On this system there is a sandbox only on request.",
      hint: "Set `sandbox` to true.",
    };
  } catch (thrown) {
    const { message, hint } = toFailure(thrown);
    return { kind: "none", detail: message, hint };
  }
}

/** Opens a session and closes it again. It sends no prompt, so it costs no tokens and proves no key. */
async function trySession(
  resolved: ResolvedAdapter,
  { cwd }: Site,
  { env, startTimeoutMs, signal }: DoctorOptions,
): Promise<Partial<Diagnosis>> {
  const options = { cwd, env: { ...env, ...NO_BROWSER }, startTimeoutMs };
  const { connection, configuration } = await openLiveSession(resolved, options, { signal });
  await connection.close();
  const { version } = connection.agentInfo;
  return { ...(version && { version }), modelCount: configuration.models.length };
}

function installedVersion({ name, registryId }: Adapter, { source }: Launch, env: Env): Pick<Diagnosis, "version"> {
  const record = source === installFolder(name, env, registryId) ? readInstallRecord(source) : undefined;
  if (!record) return {};
  // A package has too many files for a quick look.
  if (record.verified === "package_manager" || isWhole(source)) return { version: record.version };
  const message = `Files of the install in ${source} are missing or changed.`;
  throw new SubagentError("not_installed", message, `Run \`subagent install ${name}\`.`);
}
