import type { Failure } from "../acpclient/errors.js";
import { plainText } from "../acpclient/text.js";
import type { Result } from "../index.js";
import { withFlags } from "./flag-hints.js";

export const EXIT = { success: 0, failed: 1, usage: 2, notReady: 3, timeout: 124, interrupted: 130 } as const;

const BY_CODE: Partial<Record<Failure["code"], number>> = {
  invalid_request: EXIT.usage,
  not_installed: EXIT.notReady,
  auth_required: EXIT.notReady,
  sandbox_unavailable: EXIT.notReady,
  timeout: EXIT.timeout,
  cancelled: EXIT.interrupted,
};

export function exitCodeFor(failure: Failure): number {
  return BY_CODE[failure.code] ?? EXIT.failed;
}

export function exitCodeOf({ error }: Result): number {
  return error ? exitCodeFor(error) : EXIT.success;
}

/** Writes the cause and the next step to stderr. */
export function printFailure({ code, message, hint }: Failure): void {
  const step = withFlags(hint);
  const text = code === "invalid_request" ? `${message} ${step}` : `${message} [${code}]\n${step}`;
  process.stderr.write(`subagent: ${plainText(text)}\n`);
}
