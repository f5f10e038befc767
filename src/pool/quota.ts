import { setTimeout as sleep } from "node:timers/promises";
import type { Failure } from "../acpclient/errors.js";
import type { Candidate } from "./fallback.js";

/** Vendors round their times, so a try at the very second would fail again. Each further one waits twice as long. */
const MARGIN_MS = 1000;
/** Timers stand still while a machine sleeps, so a long wait looks at the clock this often. */
const STEP_MS = 30_000;

const keyOf = ({ resolved, request }: Candidate): string =>
  JSON.stringify([resolved.adapter.name, request.model, request.env, request.authMethod]);

/** The quotas that a pool waits for. While one is used up, no task starts an agent only to hear that again. */
export class Quotas {
  readonly #usedUp = new Map<string, Failure>();

  constructor(private readonly mostWaitMs: number) {}

  note(candidate: Candidate, error: Failure | undefined): void {
    if (error?.code === "quota" && error.resetAt) this.#usedUp.set(keyOf(candidate), error);
  }

  blocking(candidate: Candidate): Failure | undefined {
    const error = this.#usedUp.get(keyOf(candidate));
    return Date.parse(error?.resetAt ?? "") > Date.now() ? error : undefined;
  }

  /** When to try again after these failures, given a task's earlier waits; `undefined` if that is unknown or too late. */
  nextTry(errors: (Failure | undefined)[], waitsMs: number[]): number | undefined {
    const resets = errors.flatMap((error) =>
      error?.code === "quota" && error.resetAt ? Date.parse(error.resetAt) : [],
    );
    const ms = Math.max(0, Math.min(...resets) - Date.now()) + MARGIN_MS * 2 ** waitsMs.length;
    const isInTime = resets.length > 0 && waitsMs.reduce((sum, one) => sum + one, ms) <= this.mostWaitMs;
    return isInTime ? Date.now() + ms : undefined;
  }
}

/** Resolves at `time`, or as soon as `signal` aborts. */
export async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  while (Date.now() < time && !signal.aborted) {
    await sleep(Math.min(time - Date.now(), STEP_MS), undefined, { signal }).catch(() => {});
  }
}
