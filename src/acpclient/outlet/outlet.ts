import type { Event } from "../events.js";
import { plainText } from "../text.js";
import type { Redactor } from "./redactor.js";

const TAIL_LENGTH = 8192;
/** How much text becomes events for one listener. Past it, stderr is still drained and its tail kept. */
const BUDGET = 1 << 20;
const LINE_OVERHEAD = 32;

type Listener = (event: Event, size: number) => void;

/** An agent's stderr and our own notices: redacted, bounded, and kept until a turn is there to take them. */
export class SideLog {
  #tail = "";
  #backlog: Extract<Event, { text: string }>[] = [];
  #spent = 0;
  #listener: Listener | undefined;

  constructor(private readonly redactor: Redactor) {}

  /** The last lines of stderr. */
  get tail(): string {
    this.#trimTail();
    return this.#clean(this.#tail);
  }

  stderr(line: string): void {
    this.#tail += `${line}\n`;
    if (this.#tail.length > 8 * TAIL_LENGTH) this.#trimTail();
    this.#emit("stderr", line);
  }

  notice(text: string): void {
    this.#emit("notice", text);
  }

  listen(listener: Listener | undefined): void {
    this.#listener = listener;
    this.#spent = 0;
    if (listener) for (const event of this.#backlog.splice(0)) listener(event, event.text.length);
  }

  #emit(type: "stderr" | "notice", raw: string): void {
    if (this.#spent > BUDGET) return;
    this.#spent += raw.length + LINE_OVERHEAD;
    const event =
      this.#spent > BUDGET
        ? {
            type: "notice" as const,
            text: "The agent's log is too long to show. The result keeps the tail of its stderr.",
          }
        : { type, text: this.#clean(raw) };
    if (!event.text.trim()) return;
    if (this.#listener) this.#listener(event, raw.length);
    else this.#backlog.push(event);
  }

  #clean(text: string): string {
    return this.redactor.log(plainText(text));
  }

  // Cut between lines, since half a secret would not be recognised.
  #trimTail(): void {
    const excess = this.#tail.length - TAIL_LENGTH;
    if (excess > 0) this.#tail = this.#tail.slice(this.#tail.indexOf("\n", excess - 1) + 1);
  }
}
