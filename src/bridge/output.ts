import type { Writable } from "node:stream";

/** Writes frames in order, all those of one tick in one write. The SDK's own writer costs a write for each. */
export class Output {
  #batch = "";
  #drained: Promise<void> | undefined;

  constructor(private readonly stream: Writable) {}

  send(message: unknown): void {
    if (!this.#batch) queueMicrotask(() => this.#flush());
    this.#batch += `${JSON.stringify(message)}\n`;
  }

  /** Set while the client is behind; resolves once it has caught up. */
  get congestion(): Promise<void> | undefined {
    return this.#drained;
  }

  #flush(): void {
    const hasRoom = this.stream.write(this.#batch);
    this.#batch = "";
    if (hasRoom) return;
    this.#drained ??= new Promise((resolve) =>
      this.stream.once("drain", () => {
        this.#drained = undefined;
        resolve();
      }),
    );
  }
}
