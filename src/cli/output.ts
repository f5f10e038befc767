import { fstatSync, writeFileSync } from "node:fs";
import { Writable } from "node:stream";

const BATCH_LENGTH = 1 << 16;

/** Node's own stream for a file takes a short write, as on a disk that has just filled up, for a whole one. */
export const stdout: Writable = fstatSync(1).isFile()
  ? new Writable({
      write(bytes, _encoding, done) {
        try {
          writeFileSync(1, bytes);
          done();
        } catch (error) {
          done(error as Error);
        }
      },
    })
  : process.stdout;

/** Gathers small writes into one system call, but holds none past the current turn of the event loop. */
export class Output {
  #pending = "";

  constructor(private readonly stream: Writable) {}

  /** Returns a promise only when the reader is behind; await it before writing more. */
  write(text: string): Promise<void> | undefined {
    if (!this.#pending) setImmediate(() => this.flush());
    this.#pending += text;
    return this.#pending.length < BATCH_LENGTH && !this.stream.writableNeedDrain ? undefined : this.flush();
  }

  /** Resolves when the stream has taken all that was written, or has failed. */
  flush(): Promise<void> | undefined {
    const text = this.#pending;
    this.#pending = "";
    return text ? new Promise((resolve) => this.stream.write(text, () => resolve())) : undefined;
  }
}

/** Whether lines can be redrawn there. */
export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== "dumb";
}
