import type { Writable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { RpcError, Wire } from "../../acpclient/adapter.js";
import type { Received } from "../journal.js";

/** Thrown by a handler to answer with an error. */
export class Refusal extends Error {
  readonly error: RpcError;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.error = { code, message, data };
  }
}

export type Outcome = { result?: unknown; error?: RpcError };

/** The agent's end of stdio. It shares no code with the client, and checks nothing that it sends. */
export class Peer {
  #nextId = 0;
  #written: Promise<void> = Promise.resolve();
  readonly #waiting = new Map<unknown, (outcome: Outcome) => void>();

  constructor(private readonly splitBytes?: number) {
    process.stdout.on("error", () => {});
    process.stderr.on("error", () => {});
  }

  listen(onRequest: (request: Received) => void, onEnd: () => void): void {
    let rest = "";
    process.stdin.setEncoding("utf8").on("error", onEnd).on("end", onEnd);
    process.stdin.on("data", (data: string) => {
      const lines = data.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        // A line that is no JSON is the client's fault, and crashes the agent so that a test notices.
        const { id, method, params, result, error } = JSON.parse(line);
        if (method) onRequest({ id, method, params });
        else this.#waiting.get(id)?.(error ? { error } : { result });
      }
    });
  }

  /** Resolves once the pipe has taken the data, so a client that does not read stops the agent. */
  write(data: string | Uint8Array): Promise<void> {
    const { splitBytes } = this;
    if (!splitBytes) return writeTo(process.stdout, data);
    this.#written = this.#written.then(async () => {
      const bytes = Buffer.from(data);
      for (let start = 0; start < bytes.length; start += splitBytes) {
        await writeTo(process.stdout, bytes.subarray(start, start + splitBytes));
        await nextTurn();
      }
    });
    return this.#written;
  }

  log(line: string): Promise<void> {
    return writeTo(process.stderr, `${line}\n`);
  }

  send(message: Wire): Promise<void> {
    return this.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** Ids count from 0, as real agents' do, and so overlap the client's. */
  request(method: string, params: Wire): Promise<Outcome> {
    const id = this.#nextId++;
    return new Promise((resolve) => {
      this.#waiting.set(id, resolve);
      void this.send({ id, method, params });
    });
  }
}

// A broken pipe never resolves: the steps stop where they are, and an endless script does not spin.
function writeTo(stream: Writable, data: string | Uint8Array): Promise<void> {
  return new Promise((resolve) => stream.write(data, (error) => error || resolve()));
}
