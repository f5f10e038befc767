import type { ResolvedAdapter } from "../acpclient/adapter.js";
import type { CheckedSessionOptions } from "../acpclient/request.js";
import { connect } from "../acpclient/session/open.js";
import type { AgentRef } from "../adapters/index.js";
import { Shelf } from "./shelf.js";

/** A pool's warm processes, sorted by all that is fixed at spawn. Adapter values are told apart by identity. */
export class WarmProcesses {
  readonly #shelves = new Map<AgentRef, Map<string, Shelf>>();

  constructor(private readonly idleMs: number) {}

  stock(ref: AgentRef, resolved: ResolvedAdapter, options: CheckedSessionOptions, count: number): Promise<void> {
    const shelves = this.#shelves.get(ref) ?? new Map<string, Shelf>();
    const key = keyOf(options);
    const fixed = { ...options, env: { ...options.env } };
    const shelf =
      shelves.get(key) ?? new Shelf((terms, signal) => connect(resolved, { ...fixed, ...terms }, signal), this.idleMs);
    this.#shelves.set(ref, shelves.set(key, shelf));
    return shelf.stock(count, options);
  }

  shelfFor(ref: AgentRef, options: CheckedSessionOptions): Shelf | undefined {
    return this.#shelves.get(ref)?.get(keyOf(options));
  }

  async close(): Promise<void> {
    const shelves = [...this.#shelves.values()].flatMap((each) => [...each.values()]);
    this.#shelves.clear();
    await Promise.all(shelves.map((shelf) => shelf.stock(0)));
  }
}

function keyOf({
  cwd,
  env = {},
  record,
  shutdownTimeoutMs,
  sandbox,
  trust,
  authMethod,
}: CheckedSessionOptions): string {
  const variables = Object.entries(env).sort(([first], [second]) => (first < second ? -1 : 1));
  return JSON.stringify([cwd, variables, record, shutdownTimeoutMs, sandbox, trust, authMethod]);
}
