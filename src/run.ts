import { SubagentError } from "./acpclient/errors.js";
import type { AnyInputs, Request } from "./acpclient/request.js";
import type { Result } from "./acpclient/result.js";
import { createTurn, type Turn } from "./acpclient/turn/turn.js";
import { type AgentRef, resolveAgent } from "./adapters/index.js";
import { checkRequest } from "./request/check-request.js";
import { performTask } from "./task.js";

/** Starts one turn in a session of its own. Only a malformed request throws, before anything starts. */
export function start<Output = unknown, Inputs = AnyInputs>(
  agent: AgentRef,
  request: Request<Output, Inputs>,
): Turn<Output> {
  try {
    const resolved = resolveAgent(agent, request?.env);
    const checked = checkRequest(request as Request);
    return createTurn(resolved.adapter.name, checked, (io) => performTask(resolved, checked, io));
  } catch (error) {
    if (error instanceof SubagentError) throw error;
    // The request may be sound: the checks need file descriptors, and a folder to start from.
    return createTurn(typeof agent === "string" ? agent : agent.name, {}, () => Promise.reject(error));
  }
}

/** Runs one turn to its end. A run that fails resolves with its result; only a malformed request rejects. */
export async function run<Output = unknown, Inputs = AnyInputs>(
  agent: AgentRef,
  request: Request<Output, Inputs>,
): Promise<Result<Output>> {
  return start(agent, request).wait();
}

/** Throws what `start` would throw, and starts nothing. */
export function validateRequest(agent: AgentRef, request: Request): void {
  resolveAgent(agent, request?.env);
  checkRequest(request);
}
