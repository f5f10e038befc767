import { closeSync, openSync, readSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import type { Wire } from "../acpclient/adapter.js";
import { LineSplitter } from "../acpclient/wire/lines.js";
import { asNumber, asString, asWires } from "../acpclient/wire/values.js";
import { parseLine } from "./agy.js";
import { MAX_LINE } from "./limits.js";

/** The same steps stand in both, at different offsets. The second cuts long values. */
const FILES = ["transcript_full.jsonl", "transcript.jsonl"];
const LF = 10;

/** One finished step of a conversation. */
export type Entry = { step: number } & (
  | { type: "prompt"; text: string }
  | { type: "response"; text: string; thought: string; calls: Wire[] }
  | { type: "tool"; output: string; exitCode?: number; failed: boolean }
);

/** Reads a conversation's transcript as it grows. It gives extras only, so no fault in it is ever thrown. */
export class Transcript {
  #file = "";
  #inode = 0;
  #offset = 0;
  readonly #delivered = new Set<number>();

  constructor(private readonly folder: string) {}

  /** Passes over what is there now. */
  skipToEnd(): this {
    const found = this.#locate();
    if (found) [this.#file, this.#inode, this.#offset] = [found.file, found.stats.ino, found.stats.size];
    return this;
  }

  /** Delivers the entries that are new since the last call. Steps that were skipped may return after a rewrite. */
  read(onEntry: (entry: Entry) => void): void {
    const found = this.#locate();
    if (!found) return;
    const { file, stats } = found;
    if (file !== this.#file || stats.ino !== this.#inode)
      [this.#file, this.#inode, this.#offset] = [file, stats.ino, 0];
    if (stats.size === this.#offset) return;
    const onLine = (line: string): void => {
      const entry = toEntry(parseLine(line));
      if (!entry || this.#delivered.has(entry.step)) return;
      this.#delivered.add(entry.step);
      onEntry(entry);
    };
    try {
      this.#readLines(stats.size, new LineSplitter(MAX_LINE, onLine, () => {}));
    } catch {
      // The next call tries again.
    }
  }

  #locate(): { file: string; stats: Stats } | undefined {
    for (const name of FILES) {
      try {
        const file = join(this.folder, name);
        const stats = statSync(file);
        if (stats.isFile()) return { file, stats };
      } catch {
        // Try the other.
      }
    }
    return undefined;
  }

  #readLines(size: number, lines: LineSplitter): void {
    const descriptor = openSync(this.#file, "r");
    try {
      const buffer = Buffer.allocUnsafe(64 * 1024);
      // Compaction rewrites the file. An offset that no longer follows a line's end is void.
      const aligned =
        this.#offset > 0 && readSync(descriptor, buffer, 0, 1, this.#offset - 1) === 1 && buffer[0] === LF;
      if (!aligned) this.#offset = 0;
      const decoder = new StringDecoder();
      for (let position = this.#offset, count = 1; position < size && count > 0; position += count) {
        count = readSync(descriptor, buffer, 0, buffer.length, position);
        const bytes = buffer.subarray(0, count);
        lines.push(decoder.write(bytes));
        if (bytes.includes(LF)) this.#offset = position + bytes.lastIndexOf(LF) + 1;
      }
    } finally {
      closeSync(descriptor);
    }
  }
}

function toEntry(record: Wire): Entry | undefined {
  const step = asNumber(record.step_index);
  const content = asString(record.content) ?? "";
  if (step === undefined || record.status === "RUNNING") return undefined;
  if (record.type === "USER_INPUT") {
    return { step, type: "prompt", text: /^<USER_REQUEST>\n(.*)\n<\/USER_REQUEST>/s.exec(content)?.[1] ?? content };
  }
  if (record.type === "PLANNER_RESPONSE") {
    const thought = asString(record.thinking) ?? "";
    return { step, type: "response", text: content, thought, calls: asWires(record.tool_calls) };
  }
  if (record.source !== "MODEL") return undefined;
  const body = content.replace(/^(?:\t*(?:Created|Completed) At: .*\n)+\s*/, "");
  const [heading = "", code] =
    /^(?:The c|C)ommand exited with code (-?\d+)\.\s*(?:(?:Command o|O)utput:\n)?/.exec(body) ?? [];
  const output = asString(record.error) ?? body.slice(heading.length);
  return { step, type: "tool", output, exitCode: code ? Number(code) : undefined, failed: record.status === "ERROR" };
}
