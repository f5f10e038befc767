import { type Failure, failure } from "./errors.js";
import { resetTime } from "./reset-time.js";
import { oneLine } from "./text.js";

const STATUS = /\b(?:HTTP|code|status(?:_?code)?|error|rejected)\W{1,4}([45]\d\d)\b/i;
/** With no word before it, only a usual status counts, and not as part of a path, an id or an amount. */
const BARE_STATUS =
  /(?<![^\s([]|\b(?:line|port|at|of|than|to|limit) )(40[0-48]|413|42[29]|50[0234]|529)(?![^\s)\].,:;]|[.,:]\d| (?:ms|s|tokens|bytes|char\w*|lines|files)\b)/i;
const QUOTA =
  /(?<!disk )quota|RESOURCE_EXHAUSTED|(rate|usage)[ _-]limit|too many requests|credit balance|out of credits/i;
const BAD_KEY =
  /UNAUTHENTICATED|API[ _]key (not valid|invalid|expired)|(invalid|incorrect)[ _](x-)?api[ _-]key|authentication[ _](failed|error)/i;
const LASTING = /location is not supported|context (window|length)|prompt is too long/i;
/** What marks an error as the service's, where it has no status. */
const OF_SERVICE =
  /api[ _]?(call)?_?error|provider\.|overloaded|high demand|service unavailable|bad gateway|server[ _]error|connection error|cannot connect|fetch failed|ECONN(RESET|REFUSED)|ETIMEDOUT|ENOTFOUND/i;
const MESSAGE_LIMIT = 600;

/** Sorts an error of the model's service by its HTTP status, which is read from the text unless given, and its words. */
export function modelFailure(text: string, signInHint: string, knownStatus?: number): Failure {
  const message = oneLine(text, MESSAGE_LIMIT) || "The model's service failed and gave no reason.";
  const status = knownStatus ?? statusIn(message);
  if (status === 429 || status === 402 || (status !== 401 && QUOTA.test(message))) return quotaFailure(message);
  if (status === 401 || BAD_KEY.test(message)) return failure("auth_required", message, signInHint);
  if ((status < 500 && status !== 408 && status !== 409) || LASTING.test(message)) {
    const hint = "The model's service refused this request. Mend what it names, or use another model.";
    return failure("model_error", message, hint, { retryable: false });
  }
  return failure("model_error", message, "Try again in a moment, or use another model.");
}

/** The same for an error that may be the agent's own: nothing, unless it shows a status or a service's words. */
export function knownModelFailure(text: string, signInHint: string, knownStatus?: number): Failure | undefined {
  const isOfModel = [QUOTA, BAD_KEY, LASTING, OF_SERVICE].some((words) => words.test(text));
  return knownStatus || statusIn(text) || isOfModel ? modelFailure(text, signInHint, knownStatus) : undefined;
}

function statusIn(text: string): number {
  return Number((STATUS.exec(text) ?? BARE_STATUS.exec(text))?.[1]);
}

/** What it means that a model stopped for this reason, in any vendor's words; nothing for an ordinary one. */
export function stopFailure(reason: unknown): Failure | undefined {
  if (typeof reason !== "string") return undefined;
  const said = `(${oneLine(reason, 60)})`;
  if (/^(length|max_(output_)?tokens)/i.test(reason)) {
    return failure("truncated", `The model stopped at its token limit ${said}.`, "Ask for less at a time.");
  }
  if (!/filter|blocked|refusal/i.test(reason)) return undefined;
  return failure("refused", `The model's answer was blocked ${said}.`, "Reword the task, or use another model.");
}

export function quotaFailure(text: string, resetAt = resetTime(text)): Failure {
  return failure("quota", oneLine(text, MESSAGE_LIMIT), quotaHint(resetAt), { resetAt });
}

export function quotaHint(resetAt: string | undefined): string {
  return `Try again ${resetAt ? `after ${resetAt}` : "later"}, or use another model or agent.`;
}
