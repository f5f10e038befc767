import type { Choice } from "./acpclient/adapter.js";
import { checkRequest, checkSessionOptions } from "./acpclient/check-request.js";
import type { ProcessOptions, Request, SessionOptions } from "./acpclient/request.js";
import type { Result } from "./acpclient/result.js";
import { openAgentSession, type Session } from "./acpclient/session/session.js";
import { createTurn, type Turn } from "./acpclient/turn/turn.js";
import { type AgentRef, resolveAgent } from "./adapters/index.js";
import { performTask } from "./pool/task.js";

/** Starts one turn in a session of its own. Only a malformed request throws, before anything starts. */
export function start<Output = unknown>(agent: AgentRef, request: Request<Output>): Turn<Output> {
  const resolved = resolveAgent(agent, request?.env);
  const checked = checkRequest(request);
  return createTurn(resolved.adapter.name, checked.signal, (io) => performTask(resolved, checked, io));
}

/** Runs one turn to its end. A run that fails resolves with its result; only a malformed request rejects. */
export async function run<Output = unknown>(agent: AgentRef, request: Request<Output>): Promise<Result<Output>> {
  return start(agent, request).wait();
}

/** Throws what `start` would throw, and starts nothing. */
export function validateRequest(agent: AgentRef, request: Request): void {
  resolveAgent(agent, request?.env);
  checkRequest(request);
}

/** Opens a session for several turns. Rejects with a `SubagentError`. Close it, or use `await using`. */
export async function openSession(agent: AgentRef, options: SessionOptions = {}): Promise<Session> {
  return openAgentSession(resolveAgent(agent, options?.env), checkSessionOptions(options));
}

/** The models that the agent offers this account, and the one it starts with. Opens a session to find out. */
export async function listModels(
  agent: AgentRef,
  options: ProcessOptions & { signal?: AbortSignal } = {},
): Promise<(Choice & { current: boolean })[]> {
  const session = await openSession(agent, options);
  await session.close();
  return session.models.map((model) => ({ ...model, current: model.id === session.model }));
}
