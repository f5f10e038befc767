/** Splits decoded text into lines, on LF only, in time linear in the input however it is cut. */
export class LineSplitter {
  #partial = "";
  #skipping = false;

  /** A line longer than `limit` characters goes to `onOverflow`, once and cut to the limit; its rest is skipped. */
  constructor(
    private readonly limit: number,
    private readonly onLine: (line: string) => void,
    private readonly onOverflow: (start: string) => void,
  ) {}

  push(text: string): void {
    let start = 0;
    for (let end = text.indexOf("\n"); end !== -1; end = text.indexOf("\n", start)) {
      this.#append(text.slice(start, end));
      this.#finishLine();
      start = end + 1;
    }
    this.#append(text.slice(start));
  }

  /** Delivers a last line that has no LF. */
  end(): void {
    if (this.#partial) this.#finishLine();
  }

  #append(piece: string): void {
    if (this.#skipping) return;
    this.#partial += piece;
    if (this.#partial.length <= this.limit) return;
    const start = this.#partial.slice(0, this.limit);
    this.#partial = "";
    this.#skipping = true;
    this.onOverflow(start);
  }

  #finishLine(): void {
    const line = this.#partial;
    this.#partial = "";
    if (this.#skipping) this.#skipping = false;
    else this.onLine(line);
  }
}
