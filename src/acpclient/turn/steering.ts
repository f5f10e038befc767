import { SubagentError } from "../errors.js";
import { formatSize, LIMITS } from "../limits.js";
import { isBlank, oneLine } from "../text.js";

/**
 * How a steer reaches the agent.
 * - `prompt`: with the turn's prompt, which had not been sent yet.
 * - `injected`: by the agent's own steering, into the work under way.
 * - `queued`: at the next point at which nothing is lost, and at the latest as a further round.
 */
export type Delivery = "prompt" | "injected" | "queued";

/** Holds a turn's steers until each has reached the agent. */
export class Steering {
  /** Set while a prompt is open on an agent with steering of its own. Resolves with whether it took the text. */
  inject: ((text: string) => Promise<boolean>) | undefined;
  readonly #all: string[] = [];
  #queued: string[] = [];
  /** Steers keep their order, so each waits for the one before it. */
  #last: Promise<unknown> = Promise.resolve();
  #stage: "before" | "open" | "ended" = "before";

  get isWaiting(): boolean {
    return this.#queued.length > 0;
  }

  async add(text: string): Promise<Delivery> {
    if (typeof text !== "string" || isBlank(text) || text.length > LIMITS.prompt) {
      const message = `A steer must be text, of up to ${formatSize(LIMITS.prompt)}.`;
      throw new SubagentError("invalid_request", message, "Say what the agent should do differently.");
    }
    if (this.#stage === "ended") {
      throw new SubagentError("closed", "The turn has ended, so it cannot be steered.", "Go on with `resume`.");
    }
    this.#all.push(text);
    if (this.#stage === "before") {
      this.#queued.push(text);
      return "prompt";
    }
    const delivery = this.#last.then(async (): Promise<Delivery> => {
      if (!this.isWaiting && (await this.inject?.(text))) return "injected";
      this.#queued.push(text);
      return "queued";
    });
    this.#last = delivery;
    return delivery;
  }

  /** What goes at the end of the first prompt. A fallback's gets all that its forerunners did. */
  begin(): string {
    this.#stage = "open";
    this.#queued = [];
    return this.#all.map((text) => `\n\n${text}`).join("");
  }

  /** The prompt of a further round, if steers are waiting. If none is and `isLast`, later ones are refused. */
  async next(isLast = false): Promise<string | undefined> {
    for (let seen: unknown; seen !== this.#last; await seen) seen = this.#last;
    const texts = this.#queued.splice(0).join("\n\n");
    if (!texts && isLast) this.close();
    return texts ? `This came while you were working. Heed it, and finish the task:\n\n${texts}` : undefined;
  }

  /** Refuses later steers. */
  close(): void {
    this.#stage = "ended";
  }

  /** Returns a notice for each steer that never reached the agent. */
  async end(): Promise<string[]> {
    this.close();
    await this.#last;
    return this.#queued.map((text) => `The turn ended before this steer reached the agent: ${oneLine(text)}`);
  }
}
