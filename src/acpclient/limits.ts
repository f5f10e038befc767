import { SubagentError } from "./errors.js";
import type { ProcessOptions, TurnSettings } from "./request.js";
import { formatDuration } from "./text.js";
import { withDeadline } from "./waiting.js";

const MIB = 2 ** 20;

/** The defaults and sizes that docs/guarantees.md states. Sizes of text are in characters. */
export const LIMITS = {
  startTimeoutMs: 90_000,
  idleTimeoutMs: 5 * 60_000,
  toolTimeoutFactor: 3,
  timeoutMs: 30 * 60_000,
  cancelTimeoutMs: 3000,
  shutdownTimeoutMs: 3000,
  schemaRetries: 2,
  checkRetries: 2,
  depth: 3,
  frame: 128 * MIB,
  prompt: 120 * MIB,
  text: 256 * MIB,
  attachments: 64 * MIB,
} as const;

export function formatSize(size: number): string {
  return `${Math.round(size / MIB)} MiB`;
}

export function toolTimeoutOf({ toolTimeoutMs, idleTimeoutMs = LIMITS.idleTimeoutMs }: TurnSettings): number {
  return toolTimeoutMs ?? idleTimeoutMs * LIMITS.toolTimeoutFactor;
}

type Work<T> = (signal: AbortSignal) => Promise<T>;

/** Bounds the way from nothing to an open session. */
export function withinStartLimit<T>(
  options: ProcessOptions,
  signal: AbortSignal | undefined,
  work: Work<T>,
): Promise<T> {
  const ms = options.startTimeoutMs ?? LIMITS.startTimeoutMs;
  const message = `The agent did not open a session within ${formatDuration(ms)}.`;
  const hint = "Check that the command speaks ACP and is signed in, or raise `startTimeoutMs`.";
  return withDeadline(signal, ms, () => new SubagentError("timeout", message, hint), work);
}

/** Bounds a whole turn. */
export function withinTotalLimit<T>(settings: TurnSettings, signal: AbortSignal, work: Work<T>): Promise<T> {
  const ms = settings.timeoutMs ?? LIMITS.timeoutMs;
  const message = `The turn did not finish within ${formatDuration(ms)}.`;
  const hint = "Raise `timeoutMs`, or go on from where it stopped with `resume`.";
  return withDeadline(signal, ms, () => new SubagentError("timeout", message, hint), work);
}
