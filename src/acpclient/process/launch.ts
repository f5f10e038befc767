import type { Adapter, Agent, Host, Launch } from "../adapter.js";
import { SubagentError } from "../errors.js";
import { Redactor } from "../outlet/redactor.js";
import { secretsIn } from "../outlet/secrets.js";
import type { ProcessOptions } from "../request.js";
import { abortReason, unlessAborted } from "../waiting.js";
import { openRecorder, type Recorder } from "../wire/recorder.js";
import { signInHint } from "../wire/replies.js";
import { agentEnvironment, nextDepth } from "./environment.js";
import { type Supervised, supervise } from "./supervise.js";

export type LaunchOptions = ProcessOptions & { cwd: string };

/** An agent's process, just started. Hand it to a `Connection` at once. */
export interface Launched {
  agent: Agent;
  options: LaunchOptions;
  host: Host;
  notice: string | undefined;
  child: Supervised;
  redactor: Redactor;
  recorder: Recorder | undefined;
}

/** Finds the agent, checks its sign-in and starts it. */
export async function launch(agent: Agent, options: LaunchOptions, signal: AbortSignal): Promise<Launched> {
  const { adapter } = agent;
  const inherited = { ...process.env };
  const host = { env: { ...inherited, ...options.env }, cwd: options.cwd };
  const depth = nextDepth(host.env);
  const located = await unlessAborted(preflight(adapter, host), signal);
  // Awaited to its end even after an abort, so that its probes are gone before the run is.
  const found = (await adapter.prepare?.(located, host, signal)) ?? located;
  if (signal.aborted) throw abortReason(signal);

  const env = { ...agentEnvironment(agent, inherited, options.env, found, depth), PWD: options.cwd };
  const redactor = new Redactor(secretsIn({ ...host.env, ...found.env }));
  const recorder = options.record === undefined ? undefined : openRecorder(options.record, adapter.name, redactor);
  try {
    const child = await supervise(found.command, { cwd: options.cwd, env });
    return { agent, options, host, notice: found.notice, child, redactor, recorder };
  } catch (error) {
    recorder?.close();
    throw error;
  }
}

async function preflight(adapter: Adapter, host: Host): Promise<Launch> {
  const located = await adapter.locate(host);
  const signIn = await adapter.signIn?.(host);
  if (signIn?.state === "signed_out") {
    throw new SubagentError("auth_required", signIn.detail, signIn.hint ?? signInHint(adapter));
  }
  return located;
}
