import { addUsage } from "../../acpclient/result.js";
import type { Result, Usage } from "../../index.js";
import { describeUsage } from "../describe-usage.js";
import { EXIT, exitCodeOf } from "../exit.js";

/** Counts how a batch's tasks have ended. */
export class Tally {
  readonly #counts = { success: 0, error: 0, cancelled: 0 };
  readonly #failureExits = new Set<number>();
  readonly #stored = { all: 0, failed: 0 };
  #usage: Usage | undefined;

  constructor(private readonly total: number) {}

  add(result: Result, wasStored: boolean): void {
    this.#usage = addUsage(this.#usage, result.usage);
    if (wasStored) this.#stored.all++;
    if (wasStored && result.error) this.#stored.failed++;
    this.#counts[result.status]++;
    // A task on a worker can be cancelled by somebody else.
    if (result.error) this.#failureExits.add(result.status === "error" ? exitCodeOf(result) : EXIT.failed);
  }

  /** Such as `8 tasks: 2 succeeded, 1 failed, 4 running, 1 queued`. */
  describe(running = 0): string {
    const { success, error, cancelled } = this.#counts;
    const queued = this.total - success - error - cancelled - running;
    const parts = Object.entries({ succeeded: success, failed: error, cancelled, running, queued })
      .filter(([, count]) => count > 0)
      .map(([state, count]) => `${count} ${state}`);
    return `${this.total} ${this.total === 1 ? "task" : "tasks"}: ${parts.join(", ")}`;
  }

  /** The last words of a batch. */
  summary(): string {
    const { all, failed } = this.#stored;
    const retry = failed > 0 ? ` To try the ${failed} that did not succeed again, add --retry-failed.` : "";
    const stored = all > 0 ? `${all} had ended in an earlier run, and did not run again.${retry}\n` : "";
    return `${stored}${this.describe()}${this.#usage ? `; ${describeUsage(this.#usage)}` : ""}\n`;
  }

  /** The code that all failures share, else 1. Never 2, which promises that nothing ran. */
  get exitCode(): number {
    const [only = EXIT.success, ...others] = this.#failureExits;
    return others.length > 0 || only === EXIT.usage ? EXIT.failed : only;
  }
}
