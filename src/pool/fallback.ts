import type { ResolvedAdapter } from "../acpclient/adapter.js";
import { type ErrorCode, SubagentError, toFailure } from "../acpclient/errors.js";
import { withoutForeignKeys } from "../acpclient/process/environment.js";
import type { CheckedRequest, Request } from "../acpclient/request.js";
import { type Attempt, addUsage, type Result, unstartedResult } from "../acpclient/result.js";
import type { TurnIo } from "../acpclient/turn/turn.js";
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

const WORTH_ANOTHER_TRY: ReadonlySet<ErrorCode> = new Set(["quota", "model_error", "not_installed"]);

/** The task as given, then its fallbacks. All are checked now, so that a bad one is not found only when it is needed. */
export function candidatesFor(ref: AgentRef, task: Task): [Candidate, ...Candidate[]] {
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

/** Tries the candidates in order. The result is the last attempt's, with the usage of all. Never rejects. */
export async function tryInTurn(
  [first, ...others]: [Candidate, ...Candidate[]],
  io: TurnIo,
  perform: (candidate: Candidate) => Promise<Result>,
): Promise<Result> {
  const attempts: Attempt[] = [];
  const attempt = async (candidate: Candidate): Promise<Result> => {
    const startedAt = performance.now();
    const result = await perform(candidate).catch((error) =>
      unstartedResult(candidate.resolved.adapter.name, toFailure(error)),
    );
    attempts.push(toAttempt(result, Math.round(performance.now() - startedAt)));
    return result;
  };
  let result = await attempt(first);
  if (others.length === 0) return result;
  const notices: string[] = [];
  for (const next of others) {
    const { agent, error, acted, changedFiles } = result;
    if (!error || !WORTH_ANOTHER_TRY.has(error.code) || acted || changedFiles.length > 0) break;
    const target = [next.resolved.adapter.name, next.request.model].filter(Boolean).join(" with ");
    const text = `${agent} failed with ${error.code}. Falling back to ${target}.`;
    io.events.push({ type: "notice", text });
    notices.push(text);
    result = await attempt(next);
  }
  const usage = attempts.map((each) => each.usage).reduce((sum, each) => addUsage(sum, each));
  return { ...result, ...(usage && { usage }), notices: [...notices, ...result.notices], attempts };
}

function toAttempt({ agent, model, status, error, sessionId, usage }: Result, durationMs: number): Attempt {
  const fields = Object.entries({ agent, model, status, error, sessionId, usage, durationMs });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as Attempt;
}
