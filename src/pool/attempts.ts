import { type ErrorCode, failure, toFailure } from "../acpclient/errors.js";
import { type Attempt, addUsage, failed, type Result, unstartedResult } from "../acpclient/result.js";
import { START_OVER, type Trail } from "../acpclient/turn/trail.js";
import type { TurnIo } from "../acpclient/turn/turn.js";
import { abortReason } from "../acpclient/waiting.js";
import type { Candidate, Candidates } from "./fallback.js";
import { goOn, whereWorkIs } from "./go-on.js";
import { type Quotas, sleepUntil } from "./quota.js";

const WORTH_ANOTHER_TRY: ReadonlySet<ErrorCode> = new Set(["quota", "model_error", "not_installed"]);

interface Means {
  perform(candidate: Candidate): Promise<Result>;
  /** Gives up the task's slot. */
  pause(): void;
  quotas?: Quotas;
}

/**
 * Tries the candidates in order, and again whenever a quota is lifted. The result is the last attempt's, with the usage
 * of all.
 */
export async function tryInTurn(
  candidates: Candidates,
  io: TurnIo & { trail: Trail },
  { perform, pause, quotas }: Means,
): Promise<Result> {
  const { trail, signal } = io;
  const attempts: Attempt[] = [];
  const notices: string[] = [];
  const waitsMs: number[] = [];
  const notify = (text: string): void => {
    io.events.push({ type: "notice", text });
    notices.push(text);
  };
  const finish = (last: Result): Result => {
    const usage = attempts.map((each) => each.usage).reduce((sum, each) => addUsage(sum, each));
    const all = (candidates.length > 1 || attempts.length > 1) && { attempts };
    return { ...last, ...(usage && { usage }), notices: [...notices, ...last.notices], ...all };
  };

  let index = trail.at.sessionId ? (trail.at.fallback ?? 0) : 0;
  if (trail.at.sessionId && candidates[index]?.resolved.adapter.name !== trail.at.agent) {
    if (trail.at.acted && !trail.mayRepeat) return lostFallback(candidates[0], trail);
    trail.mark({ sessionId: null });
    index = 0;
  }
  for (let sinceWait = 0; ;) {
    const candidate = candidates[index] as Candidate;
    if (index !== (trail.at.fallback ?? 0)) trail.mark({ fallback: index });
    const startedAt = performance.now();
    const result = await goOn(candidate, trail, notify, (request) => perform({ ...candidate, request }));
    attempts.push(toAttempt(result, Math.round(performance.now() - startedAt)));
    const { agent, error } = result;
    if (!error || !WORTH_ANOTHER_TRY.has(error.code)) return finish(result);
    quotas?.note(candidate, error);

    const hasActed = result.acted || result.changedFiles.length > 0;
    const next = hasActed ? undefined : candidates[index + 1];
    if (next) {
      const target = [next.resolved.adapter.name, next.request.model].filter(Boolean).join(" with ");
      notify(`${agent} failed with ${error.code}. Falling back to ${target}.`);
      index++;
    } else {
      const errors = hasActed ? [error] : attempts.slice(sinceWait).map((each) => each.error);
      const time = quotas?.nextTry(errors, waitsMs);
      if (time === undefined) return finish(result);
      notify(`Waiting for a quota until ${new Date(time).toISOString()}.`);
      waitsMs.push(time - Date.now());
      pause();
      await sleepUntil(time, signal);
      if (signal.aborted) return finish(failed(result, toFailure(abortReason(signal))));
      sinceWait = attempts.length;
      if (!hasActed) index = 0;
    }
    if (!hasActed) trail.mark(START_OVER);
  }
}

function lostFallback({ resolved, request }: Candidate, { at }: Trail): Result {
  const message = `This task was cut short on ${at.agent}, which is no longer its fallback.`;
  const hint = `${whereWorkIs(at, request.cwd)} Put that fallback back, or set \`retryFailed\`.`;
  return { ...unstartedResult(resolved.adapter.name, failure("resume_failed", message, hint)), acted: true };
}

function toAttempt({ agent, model, status, error, sessionId, usage }: Result, durationMs: number): Attempt {
  const fields = Object.entries({ agent, model, status, error, sessionId, usage, durationMs });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as Attempt;
}
