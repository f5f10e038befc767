/** Why something failed. The union is closed; docs/api.md describes each code. */
export type ErrorCode =
  | "invalid_request"
  | "not_installed"
  | "auth_required"
  | "sandbox_unavailable"
  | "depth_limit"
  | "crashed"
  | "timeout"
  | "quota"
  | "model_error"
  | "agent_error"
  | "internal_error"
  | "protocol_error"
  | "too_large"
  | "unknown_model"
  | "resume_failed"
  | "empty_answer"
  | "truncated"
  | "refused"
  | "denied"
  | "policy_violation"
  | "bad_output"
  | "check_failed"
  | "budget_exceeded"
  | "worktree_failed"
  | "conflict"
  | "closed"
  | "cancelled"
  | "unsupported_platform"
  | "download_failed"
  | "checksum_mismatch"
  | "install_failed";

/** A failure as plain data. */
export interface Failure {
  code: ErrorCode;
  message: string;
  /** The next step, as a command where one exists. */
  hint: string;
  /** Whether the same request may succeed later with nothing changed. It does not say that the attempt had no effects. */
  retryable: boolean;
  /** When a quota is lifted, in ISO 8601, if the vendor said. */
  resetAt?: string;
  /** The error underneath, if any. In a result it is plain data: `name`, `message`, `stack` and any `code`. */
  cause?: unknown;
}

const RETRYABLE: ReadonlySet<ErrorCode> = new Set([
  "crashed",
  "timeout",
  "quota",
  "model_error",
  "empty_answer",
  "bad_output",
  "download_failed",
]);

type FailureDetails = Partial<Pick<Failure, "retryable" | "resetAt">>;

/** Builds a failure; `retryable` follows from the code unless given. */
export function failure(code: ErrorCode, message: string, hint: string, details: FailureDetails = {}): Failure {
  const { retryable = RETRYABLE.has(code), resetAt } = details;
  return { code, message, hint, retryable, ...(resetAt && { resetAt }) };
}

/** What calls reject with when they have no result to carry a failure. */
export class SubagentError extends Error implements Failure {
  override readonly name = "SubagentError";
  readonly code: ErrorCode;
  readonly hint: string;
  readonly retryable: boolean;
  declare readonly resetAt?: string;

  constructor(code: ErrorCode, message: string, hint: string, details: FailureDetails & ErrorOptions = {}) {
    super(message, details);
    this.code = code;
    this.hint = hint;
    this.retryable = failure(code, message, hint, details).retryable;
    if (details.resetAt) this.resetAt = details.resetAt;
  }

  static from(reason: Failure): SubagentError {
    return new SubagentError(reason.code, reason.message, reason.hint, reason);
  }
}

/** Whatever is not a `SubagentError` is a fault on our side of the wire: the library's, an adapter's or the system's. */
export function toError(cause: unknown): SubagentError {
  if (cause instanceof SubagentError) return cause;
  const hint = "Mend what the message names, such as a path or a limit. If it names nothing, report it with its cause.";
  return new SubagentError("internal_error", messageOf(cause), hint, { cause });
}

export function rethrow(thrown: unknown): never {
  throw toError(thrown);
}

/** Turns anything thrown into plain data. */
export function toFailure(thrown: unknown): Failure {
  const error = toError(thrown);
  const plain = failure(error.code, error.message, error.hint, error);
  if (!(error.cause instanceof Error)) return plain;
  const { name, message, stack, code } = error.cause as NodeJS.ErrnoException;
  return { ...plain, cause: { name, message, stack, ...(code && { code }) } };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
