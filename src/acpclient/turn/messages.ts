import { isBlank } from "../text.js";

/** Appending each chunk by itself would keep every one alive as an object, at several times the text's size. */
const PIECES_PER_JOIN = 256;

/** Sorts a turn's text into messages. The answer is the last that is the agent's own, and not blank. */
export class Messages {
  readonly #ended: string[] = [];
  #lastOwn = -1;
  /** The open message has two parts: what came before its last pause, and what has come since. */
  #beforePause = "";
  #sincePause = "";
  #gap = "";
  #pieces: string[] = [];
  /** All text before `#sincePause`. */
  #before = "";

  /** The message under way. */
  get open(): string {
    this.#joinPieces();
    const [first, second] = [this.#beforePause, this.#sincePause];
    return first + (/\S\S/.test(first.slice(-1) + second.slice(0, 1)) ? this.#gap : "") + second;
  }

  get answer(): string {
    return this.#ended[this.#answerAt] ?? this.open;
  }

  get result(): { text: string; answer: string; earlierMessages: string[] } {
    const at = this.#answerAt;
    const earlierMessages = this.#ended.filter((_, index) => index !== at);
    return { text: this.#before + this.#sincePause, answer: this.answer, earlierMessages };
  }

  /** Where the answer is among the ended messages; -1 if it is the open one. */
  get #answerAt(): number {
    return isBlank(this.open) ? this.#lastOwn : -1;
  }

  add(chunk: string): void {
    if (chunk && this.#pieces.push(chunk) === PIECES_PER_JOIN) this.#joinPieces();
  }

  /** What follows belongs to the same message, behind `gap` unless there is white space already. */
  pause(gap = "\n\n"): void {
    this.#beforePause = this.open;
    this.#gap = gap;
    this.abandon();
  }

  /** What was said since the last pause is no message at all. Returns it. */
  abandon(): string {
    this.#joinPieces();
    const said = this.#sincePause;
    this.#before += said;
    this.#sincePause = "";
    return said;
  }

  /** What was said since the last pause is a message by itself, which what follows replaces. */
  replace(isOwn: boolean): void {
    this.#keep(this.abandon(), isOwn);
  }

  end(isOwn: boolean): void {
    if (!this.#beforePause && !this.#sincePause && this.#pieces.length === 0) return;
    this.pause();
    this.#keep(this.#beforePause, isOwn);
    this.#beforePause = "";
  }

  /** Nothing said so far is the answer. */
  startRound(): void {
    this.end(false);
    this.#lastOwn = -1;
  }

  #keep(message: string, isOwn: boolean): void {
    if (isBlank(message)) return;
    if (isOwn) this.#lastOwn = this.#ended.length;
    this.#ended.push(message);
  }

  #joinPieces(): void {
    if (this.#pieces.length > 0) this.#sincePause += this.#pieces.splice(0).join("");
  }
}
