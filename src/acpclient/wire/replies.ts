import type { Adapter, RpcError } from "../adapter.js";
import { type Failure, failure, SubagentError } from "../errors.js";
import { oneLine } from "../text.js";
import { asString, asWire } from "./values.js";

/** An error reply from the agent, with what it means. */
export class ReplyError extends SubagentError {
  constructor(
    reason: Failure,
    readonly reply: RpcError,
  ) {
    super(reason.code, reason.message, reason.hint, reason);
  }
}

export function signInHint(adapter: Adapter): string {
  return adapter.signInHint ?? "Sign in with the agent's own command, or pass its key in `env`.";
}

export function quotaHint(resetAt: string | undefined): string {
  return `Try again ${resetAt ? `after ${resetAt}` : "later"}, or use another model or agent.`;
}

const AUTH_REQUIRED = -32000;
const QUOTA_EXCEEDED = -32003;
const SIGN_IN = /authenticat|unauthori[sz]ed|api key|(log|sign)(ged|ed)?[ -]?(in|out)\b/i;

/** What an error reply means: the adapter's reading, or else the protocol's codes and HTTP statuses used as codes. */
export function explainReply(adapter: Adapter, method: string, error: RpcError): Failure {
  const known = adapter.failureInReply?.(error);
  if (known) return known;

  const { code, data } = error;
  const detail = asString(data) ?? asString(asWire(data).details) ?? asString(asWire(data).message);
  const said = oneLine(detail ? `${error.message}: ${detail}` : error.message, 1000);
  if (code === 401 || (code === AUTH_REQUIRED && SIGN_IN.test(said))) {
    return failure("auth_required", `${adapter.name} is not signed in: ${said}`, signInHint(adapter));
  }
  if (code === 429 || code === QUOTA_EXCEEDED) {
    const resetAt = asString(asWire(data).resetsAt);
    return failure("quota", `The model's quota is used up: ${said}`, "Wait, or use another model or agent.", {
      resetAt,
    });
  }
  if (code >= 400 && code < 600) {
    const hint = code >= 500 ? "Try again, or use another model." : "Check the model's name and your access to it.";
    return failure("model_error", `The model call failed (${code}): ${said}`, hint, { retryable: code >= 500 });
  }
  const message = `${adapter.name} failed on ${method} (${code}): ${said}`;
  return failure("agent_error", message, "Read `stderr`, or run again with `record` to see the exchange.");
}
