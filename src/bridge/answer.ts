import { isBlank } from "../acpclient/text.js";

const DAMAGE = "\ufffd";

/**
 * Passes a turn's text on as it comes. Up to 1.1.15 agy cuts deltas inside characters, so text is held back from the
 * first U+FFFD until an intact copy is at hand: the step's transcript entry, or the turn's result.
 */
export class Answer {
  #step = -1;
  #sentInTurn = "";
  #sentInStep = "";
  #held = "";

  constructor(private readonly emit: (text: string) => void) {}

  get isEmpty(): boolean {
    return !this.#held && isBlank(this.#sentInTurn);
  }

  add(step: number, delta: string): void {
    if (step !== this.#step) {
      this.release();
      [this.#step, this.#sentInStep] = [step, ""];
    }
    if (this.#held || delta.includes(DAMAGE)) this.#held += delta;
    else this.#send(delta);
  }

  mendStep(step: number, intact: string): void {
    if (this.#held && step === this.#step) this.#complete(this.#sentInStep, intact);
  }

  /** Also supplies text that the stream left out. */
  mendTurn(intact: string): void {
    this.#complete(this.#sentInTurn, intact);
  }

  /** Sends what is held back as it is. */
  release(): void {
    this.#send(this.#held);
  }

  #complete(sent: string, intact: string): void {
    if (intact.length > sent.length && intact.startsWith(sent)) this.#send(intact.slice(sent.length));
  }

  #send(text: string): void {
    this.#held = "";
    this.#sentInTurn += text;
    this.#sentInStep += text;
    this.emit(text);
  }
}
