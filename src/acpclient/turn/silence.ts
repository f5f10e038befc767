/** Measures for how long an agent has shown no progress. Marking progress costs no clock reading and no timer. */
export class SilenceWatch {
  #progressed = false;
  #holds = 0;
  readonly #timer: NodeJS.Timeout;

  /** `onSilence` is called again and again while it lasts. `shortestMs` is the shortest silence that matters. */
  constructor(shortestMs: number, onSilence: (ms: number) => void) {
    let since = performance.now();
    const look = (): void => {
      const now = performance.now();
      if (this.#progressed || this.#holds > 0) since = now;
      else onSilence(now - since);
      this.#progressed = false;
    };
    // Timers run before pending input is read. After a stall of the host's own, that input must count first.
    this.#timer = setInterval(() => setImmediate(look), Math.min(Math.max(shortestMs / 10, 5), 500));
  }

  progress(): void {
    this.#progressed = true;
  }

  /** While held, silence is not the agent's doing. Each `true` needs its `false`. */
  hold(held: boolean): void {
    this.#holds += held ? 1 : -1;
    this.#progressed = true;
  }

  stop(): void {
    this.#holds = Infinity;
    clearInterval(this.#timer);
  }
}
