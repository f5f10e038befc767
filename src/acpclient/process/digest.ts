import { plainText } from "../text.js";
import { LineSplitter } from "../wire/lines.js";

const LINE_LENGTH = 500;
/** How many characters are kept of the start, of what surrounds the failures, and of the end. */
const ROOM = { start: 2000, failures: 8000, end: 4000 };
const [LINES_BEFORE, LINES_AFTER] = [2, 20];
const FAILURE = /\b(fail(s|ed|ure|ing)?|errors?|not ok|panic(ked)?|traceback|expected)\b|Error\b|Exception\b|[✖✗×●]/i;
/** The name of a test that has passed may well speak of errors. */
const PASS = /^\W*(ok|pass(ed)?|# Subtest:)\s|^\s*[✔✓√▶]|\b(ok|PASSED)(\s+\[.*\])?$/i;

/** Keeps the useful part of a command's output, whatever its size: the start, the first failures, and the end. */
export class Digest {
  /** By line number. */
  readonly #kept = new Map<number, string>();
  readonly #end = new Map<number, string>();
  readonly #room = { ...ROOM };
  #count = 0;
  #followUntil = 0;

  /** Takes the text of one stream. */
  reader(): LineSplitter {
    return new LineSplitter(
      16 * LINE_LENGTH,
      (line) => this.#add(line),
      (start) => this.#add(start),
    );
  }

  toString(): string {
    const lines = [...new Map([...this.#kept, ...this.#end])].sort(([first], [second]) => first - second);
    const shown = lines.map(([number, line], index) => {
      const skipped = number - (lines[index - 1]?.[0] ?? 0) - 1;
      return skipped > 0 ? `[${skipped} lines left out]\n${line}` : line;
    });
    return shown.join("\n").trim();
  }

  #add(raw: string): void {
    const plain = plainText(raw).trimEnd();
    const line = plain.length > LINE_LENGTH ? `${plain.slice(0, LINE_LENGTH)}…` : plain;
    const number = ++this.#count;
    this.#end.set(number, line);
    this.#room.end -= line.length + 1;
    if (this.#room.failures > 0 && FAILURE.test(line) && !PASS.test(line)) {
      for (let before = number - LINES_BEFORE; before < number; before++) this.#keep(before, "failures");
      this.#followUntil = number + LINES_AFTER;
    }
    this.#keep(number, "start");
    if (number <= this.#followUntil) this.#keep(number, "failures");
    while (this.#room.end < 0) {
      const oldest = number - this.#end.size + 1;
      this.#room.end += (this.#end.get(oldest) as string).length + 1;
      this.#end.delete(oldest);
    }
  }

  #keep(number: number, part: "start" | "failures"): void {
    const line = this.#end.get(number);
    if (line === undefined || this.#room[part] <= 0 || this.#kept.has(number)) return;
    this.#kept.set(number, line);
    this.#room[part] -= line.length + 1;
  }
}
