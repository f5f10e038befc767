import type { Result } from "../../index.js";
import { EXIT, exitCodeOf } from "../exit.js";

/** Counts how a batch's tasks have ended. */
export class Tally {
  readonly #counts = { success: 0, error: 0, cancelled: 0 };
  readonly #failureExits = new Set<number>();

  constructor(private readonly total: number) {}

  add(result: Result): void {
    this.#counts[result.status]++;
    if (result.status === "error") this.#failureExits.add(exitCodeOf(result));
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

  /** The code that all failures share, else 1. Never 2, which promises that nothing ran. */
  get exitCode(): number {
    const [only = EXIT.success, ...others] = this.#failureExits;
    return others.length > 0 || only === EXIT.usage ? EXIT.failed : only;
  }
}
