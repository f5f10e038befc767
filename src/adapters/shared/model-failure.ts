import { type Failure, failure } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { quotaHint } from "../../acpclient/wire/replies.js";
import { resetTime } from "./reset-time.js";

const STATUS = /\b(?:HTTP|code|status|error|rejected)\W{1,3}([45]\d\d)\b/i;
const QUOTA = /quota|RESOURCE_EXHAUSTED|(rate|usage)[ _-]limit|too many requests|credit balance|out of credits/i;
const BAD_KEY = /UNAUTHENTICATED|API[ _]key (not valid|invalid|expired)|invalid[ _]api[ _]key|authentication failed/i;
const LASTING = /location is not supported|context (window|length)|prompt is too long/i;
const MESSAGE_LIMIT = 600;

/** Sorts an error of the model's service by its HTTP status, which is read from the text unless given, and its words. */
export function modelFailure(text: string, signInHint: string, knownStatus?: number): Failure {
  const message = oneLine(text, MESSAGE_LIMIT) || "The model's service failed and gave no reason.";
  const status = knownStatus ?? Number(STATUS.exec(message)?.[1]);
  if (status === 429 || status === 402 || (status !== 401 && QUOTA.test(message))) return quotaFailure(message);
  if (status === 401 || BAD_KEY.test(message)) return failure("auth_required", message, signInHint);
  if ((status < 500 && status !== 408 && status !== 409) || LASTING.test(message)) {
    const hint = "The model's service refused this request. Mend what it names, or use another model.";
    return failure("model_error", message, hint, { retryable: false });
  }
  return failure("model_error", message, "Try again in a moment, or use another model.");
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
