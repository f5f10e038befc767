import type { Adapter, Agent, Host, Launch, SignIn } from "../acpclient/adapter.js";
import { checkFields, DURATION, ENV, FLAG, SIGNAL } from "../acpclient/check-fields.js";
import { type Failure, SubagentError, toFailure } from "../acpclient/errors.js";
import type { Env } from "../acpclient/request.js";
import { abortReason } from "../acpclient/waiting.js";
import { type AgentRef, agentNames, installedIds, resolveAgent } from "../adapters/index.js";
import { installFolder, readInstallRecord } from "../adapters/shared/installed.js";
import { isWhole } from "./folder/contents.js";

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
  /** Why the program could not be found or, with `deep`, no session opened. */
  error?: Failure;
}

/** Says whether one agent, or each known agent, is ready to run. Unless `deep` is set it only reads the disk. */
export async function doctor(ref?: AgentRef, options: DoctorOptions = {}): Promise<Diagnosis[]> {
  checkFields(options, { deep: FLAG, startTimeoutMs: DURATION, env: ENV, signal: SIGNAL });
  const host = { env: { ...process.env, ...options.env }, cwd: process.cwd() };
  const refs = ref === undefined ? [...agentNames, ...installedIds(host.env)] : [ref];
  const found = await Promise.all(refs.map((one) => diagnose(resolveAgent(one, host.env), host, options)));
  if (options.signal?.aborted) throw abortReason(options.signal);
  return found;
}

export async function signInOf(adapter: Adapter, host: Host): Promise<SignIn> {
  return (await adapter.signIn?.(host)) ?? { state: "unknown", detail: "Its sign-in cannot be seen from the disk." };
}

async function diagnose(agent: Agent, host: Host, options: DoctorOptions): Promise<Diagnosis> {
  const { adapter } = agent;
  let known: Partial<Diagnosis> = {};
  try {
    const launch = await adapter.locate(host);
    known = { source: launch.source, command: launch.command, ...installedVersion(adapter.name, launch, host.env) };
    const signIn = await signInOf(adapter, host);
    if (options.deep && signIn.state !== "signed_out") {
      known = { ...known, ...(await (await import("./trial-session.js")).trySession(agent, host, options)) };
    }
    return { agent: adapter.name, ...signIn, ...known };
  } catch (thrown) {
    const error = toFailure(thrown);
    const state =
      error.code === "not_installed" ? error.code : error.code === "auth_required" ? "signed_out" : "unknown";
    return { agent: adapter.name, state, detail: error.message, hint: error.hint, ...known, error };
  }
}

function installedVersion(name: string, { source }: Launch, env: Env): Pick<Diagnosis, "version"> {
  const record = source === installFolder(name, env) ? readInstallRecord(source) : undefined;
  if (!record) return {};
  // A package has too many files for a quick look.
  if (record.verified === "package_manager" || isWhole(source)) return { version: record.version };
  const message = `Files of the install in ${source} are missing or changed.`;
  throw new SubagentError("not_installed", message, `Run \`subagent install ${name}\`.`);
}
