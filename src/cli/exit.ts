import type { Failure } from "../acpclient/errors.js";
import { plainText } from "../acpclient/text.js";
import type { Result } from "../index.js";

export const EXIT = { success: 0, failed: 1, usage: 2, notReady: 3, timeout: 124, interrupted: 130 } as const;

const BY_CODE: Partial<Record<Failure["code"], number>> = {
  invalid_request: EXIT.usage,
  not_installed: EXIT.notReady,
  auth_required: EXIT.notReady,
  timeout: EXIT.timeout,
  cancelled: EXIT.interrupted,
};

export function exitCodeFor(failure: Failure): number {
  return BY_CODE[failure.code] ?? EXIT.failed;
}

export function exitCodeOf(result: Result): number {
  if (result.error) return exitCodeFor(result.error);
  return result.status === "cancelled" ? EXIT.interrupted : EXIT.success;
}

/** Writes the cause and the next step to stderr. */
export function printFailure({ code, message, hint }: Failure): void {
  const text = code === "invalid_request" ? `${message} ${hint}` : `${message} [${code}]\n${hint}`;
  process.stderr.write(`subagent: ${plainText(text)}\n`);
}
