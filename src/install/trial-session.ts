import type { Agent, Host } from "../acpclient/adapter.js";
import { checkSessionOptions } from "../acpclient/check-request.js";
import { openAgentSession } from "../acpclient/session/session.js";
import type { Diagnosis, DoctorOptions } from "./doctor.js";

/** The two conventions by which programs are told to open no browser. An adapter's own values win. */
const NO_BROWSER = { BROWSER: "true", NO_BROWSER: "true" };

/** Opens a session and closes it again. It sends no prompt, so it costs no tokens and proves no key. */
export async function trySession(
  agent: Agent,
  { cwd }: Host,
  { env, startTimeoutMs, signal }: DoctorOptions,
): Promise<Pick<Diagnosis, "version" | "modelCount">> {
  const options = checkSessionOptions({ cwd, env: { ...env, ...NO_BROWSER }, startTimeoutMs, signal });
  const session = await openAgentSession(agent, options);
  await session.close();
  const { version } = session.agentInfo;
  return { ...(version && { version }), modelCount: session.models.length };
}
