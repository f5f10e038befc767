import { SubagentError } from "./errors.js";

/** The longest delay that `setTimeout` can hold, about 24.8 days. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** Resolves with whether `promise` settled within `ms`. Leaves no timer behind. */
export function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.min(ms, MAX_DELAY_MS), false);
    const settle = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    promise.then(settle, settle);
  });
}

// One real listener per signal: Node warns on the console past ten, and adding each takes linear time.
const listeners = new WeakMap<AbortSignal, Set<() => void>>();

function notify({ target }: { target: EventTarget | null }): void {
  for (const listener of listeners.get(target as AbortSignal) ?? []) listener();
}

/** Calls `listener` when the signal aborts, at once if it already has. Returns the function that unsubscribes. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => {};
  const waiting = listeners.get(signal) ?? new Set();
  listeners.set(signal, waiting.add(listener));
  if (waiting.size === 1) signal.addEventListener("abort", notify, { once: true });
  return () => {
    if (waiting.delete(listener) && waiting.size === 0) signal.removeEventListener("abort", notify);
  };
}

/** Why a signal aborted: its own `SubagentError`, or else `cancelled`. */
export function abortReason(signal: AbortSignal): SubagentError {
  if (signal.reason instanceof SubagentError) return signal.reason;
  return new SubagentError("cancelled", "The work was cancelled.", "Start it again if it is still wanted.");
}

/** Waits for `promise`, but rejects with the signal's reason as soon as it aborts. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const unsubscribe = onAbort(signal, () => reject(abortReason(signal)));
    promise.then(resolve, reject).finally(unsubscribe);
  });
}

/**
 * Reports the time that passes, in steps fine enough for a limit of `limitMs`, until the returned function is called.
 * A stretch in which the host did not run, as in a laptop's sleep, counts as two steps. It keeps the host alive.
 */
export function whileAwake(limitMs: number, onPassed: (ms: number) => void): () => void {
  const step = Math.min(Math.max(limitMs / 20, 5), 500);
  let before = performance.now();
  const timer = setInterval(() => {
    const passed = performance.now() - before;
    before += passed;
    onPassed(Math.min(passed, 2 * step));
  }, step);
  return () => clearInterval(timer);
}

/** Runs `work` with a signal that aborts with `signal`, or with `overdue()` after `ms`. */
export async function withDeadline<T>(
  signal: AbortSignal | undefined,
  ms: number,
  overdue: () => SubagentError,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const unsubscribe = onAbort(signal, () => controller.abort(signal?.reason));
  let left = ms;
  const stopClock = whileAwake(ms, (passed) => {
    left -= passed;
    if (left <= 0) controller.abort(overdue());
  });
  try {
    return await work(controller.signal);
  } finally {
    stopClock();
    unsubscribe();
  }
}
