import type { ResolvedAdapter } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import { withoutForeignKeys } from "../acpclient/process/environment.js";
import type { CheckedRequest, Request } from "../acpclient/request.js";
import { type AgentRef, resolveAgent } from "../adapters/index.js";
import { checkRequest } from "../request/check-request.js";
import { splitTask } from "./options.js";
import type { Task } from "./types.js";

/** One way to do a task. */
export interface Candidate {
  ref: AgentRef;
  resolved: ResolvedAdapter;
  request: CheckedRequest;
}

export type Candidates = [Candidate, ...Candidate[]];

/** The task as given, then its fallbacks. All are checked now, so that a bad one is not found only when it is needed. */
export function candidatesFor(ref: AgentRef, task: Task): Candidates {
  const { request, fallback } = splitTask(task);
  const first = toCandidate(ref, request);
  const others = fallback.map((entry) => {
    const { agent: next = ref, model, effort } = entry;
    const own = toCandidate(next, { ...request, env: entry.env });
    if (own.resolved.adapter.name === first.resolved.adapter.name) {
      const settings = { model: model ?? request.model, effort: effort ?? request.effort };
      return toCandidate(next, { ...request, ...settings, env: { ...request.env, ...entry.env } });
    }
    if (request.resume !== undefined) {
      const message = `A conversation with ${first.resolved.adapter.name} cannot be resumed by ${own.resolved.adapter.name}.`;
      throw new SubagentError("invalid_request", message, "With `resume`, fall back only to another `model`.");
    }
    return toCandidate(next, {
      ...request,
      model,
      effort,
      authMethod: undefined,
      env: { ...withoutForeignKeys(own.resolved, request.env), ...entry.env },
    });
  });
  return [first, ...others];
}

function toCandidate(ref: AgentRef, request: Request): Candidate {
  const checked = checkRequest(request);
  return { ref, resolved: resolveAgent(ref, request.env), request: checked };
}
