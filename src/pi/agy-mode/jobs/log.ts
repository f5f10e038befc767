import { closeSync, ftruncateSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const MAX_LOG_BYTES = 4 << 20;
const DROPPED = Buffer.from("[Earlier output was dropped.]\n");

/** A task's output, in a private file outside the project. When it is full, the older half goes. */
export class Log {
  readonly path: string;
  readonly #folder = mkdtempSync(join(tmpdir(), "pi-task-"));
  readonly #file: number;
  #size = 0;
  #isOpen = true;

  constructor() {
    this.path = join(this.#folder, "output.log");
    this.#file = openSync(this.path, "w+", 0o600);
  }

  append(chunk: Buffer): void {
    if (this.#size + chunk.length <= MAX_LOG_BYTES) this.#write(chunk, this.#size);
    else
      this.replace(
        Buffer.concat([DROPPED, Buffer.concat([this.#tail(MAX_LOG_BYTES / 2), chunk]).subarray(-MAX_LOG_BYTES / 2)]),
      );
  }

  replace(content: Buffer): void {
    this.#write(content, 0);
  }

  /** The last `bytes` of it. */
  text(bytes: number): string {
    return (this.#size > bytes ? "[…]" : "") + this.#tail(bytes).toString();
  }

  remove(): void {
    if (this.#isOpen) closeSync(this.#file);
    this.#isOpen = false;
    this.#size = 0;
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #tail(bytes: number): Buffer {
    const tail = Buffer.alloc(Math.min(bytes, this.#size));
    return tail.length > 0
      ? tail.subarray(0, readSync(this.#file, tail, 0, tail.length, this.#size - tail.length))
      : tail;
  }

  #write(content: Buffer, position: number): void {
    if (!this.#isOpen) return;
    try {
      if (position < this.#size) ftruncateSync(this.#file, position);
      this.#size = position;
      this.#size += writeSync(this.#file, content, 0, content.length, position);
    } catch {
      // A full disk costs output. Thrown from a stream's callback, it would end pi.
    }
  }
}
