import { createHash } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { readSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setImmediate as nextTask } from "node:timers/promises";
import { releaseBuffer } from "./release-buffer.js";

/** Each write and inflate step is a trip to the thread pool, so large steps are what make unpacking fast. */
export const STEP_BYTES = 2 ** 20;

/** A download on disk that can be read while it grows, so that unpacking neither waits for it nor holds it up. */
export class Spool {
  /** The bytes on disk so far. */
  size = 0;
  /** What the server announced. */
  expectedSize: number | undefined;
  #complete = false;
  readonly #growth = new EventEmitter();
  readonly #handle: FileHandle;
  readonly #signal: AbortSignal;

  private constructor(handle: FileHandle, signal: AbortSignal) {
    this.#handle = handle;
    this.#signal = signal;
  }

  /** Abort `signal` if `fill` fails: that is what wakes the readers. */
  static async create(file: string, signal: AbortSignal): Promise<Spool> {
    return new Spool(await open(file, "wx+"), signal);
  }

  /** Stores the download and resolves with its SHA-256. The chunks cannot be used afterwards. */
  async fill(chunks: AsyncIterable<Buffer>, onGrowth: () => void): Promise<string> {
    const hash = createHash("sha256");
    const append = async (buffers: Buffer[]): Promise<void> => {
      const { bytesWritten } = await this.#handle.writev(buffers);
      const length = buffers.reduce((sum, buffer) => sum + buffer.length, 0);
      // A disk that fills up takes part of a write in silence, and reports on the next.
      if (bytesWritten < length) await this.#handle.writeFile(Buffer.concat(buffers).subarray(bytesWritten));
      for (const buffer of buffers) {
        hash.update(buffer);
        releaseBuffer(buffer);
      }
      this.size += length;
      this.#growth.emit("change");
      onGrowth();
    };
    const writer = new Writable({
      highWaterMark: 2 * STEP_BYTES,
      writev: (writes, done) => void append(writes.map(({ chunk }) => chunk)).then(() => done(), done),
    });
    await pipeline(chunks, writer);
    this.#complete = true;
    this.#growth.emit("change");
    return hash.digest("hex");
  }

  /** Waits until `size` bytes are there, or all that there will be. */
  async reach(size = Number.POSITIVE_INFINITY): Promise<void> {
    while (this.size < size && !this.#complete) await once(this.#growth, "change", { signal: this.#signal });
  }

  /** Shorter than asked only at the end of the download. */
  async slice(start: number, length: number): Promise<Buffer> {
    await this.reach(start + length);
    // What was just written is read faster than a trip to the thread pool; this still lets timers and signals run.
    await nextTask();
    this.#signal.throwIfAborted();
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, this.size - start)));
    if (buffer.length === 0) return buffer;
    return buffer.subarray(0, readSync(this.#handle.fd, buffer, 0, buffer.length, start));
  }

  async *read(start = 0, length = Number.POSITIVE_INFINITY): AsyncGenerator<Buffer> {
    for (let done = 0; done < length;) {
      const chunk = await this.slice(start + done, Math.min(STEP_BYTES, length - done));
      if (chunk.length === 0) return;
      done += chunk.length;
      yield chunk;
    }
  }

  close(): Promise<void> {
    return this.#handle.close();
  }
}
