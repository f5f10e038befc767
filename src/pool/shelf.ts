import { suits } from "../acpclient/process/launch.js";
import { reachOf } from "../acpclient/process/sandbox/reach.js";
import type { CheckedSessionOptions } from "../acpclient/request.js";
import { abortReason, MAX_DELAY_MS, onAbort } from "../acpclient/waiting.js";
import type { Connection } from "../acpclient/wire/connection.js";

/** A spawn stalls the host for some milliseconds, so the task that took a process gets its prompt out first. */
const REFILL_DELAY_MS = 100;
/** After this many processes in a row have died unused, only the next task brings new ones. */
const DEATHS_TOLERATED = 3;

/** What a task adds to the options that a process is started with. */
type Terms = Pick<CheckedSessionOptions, "allow" | "onPermission" | "mcpServers">;

const kindOf = (terms: Terms): string => JSON.stringify(reachOf(terms));

interface Spare {
  kind: string;
  started: Promise<Connection>;
  /** Set once it has started. */
  connection?: Connection;
  stopStarting: AbortController;
  /** The host's environment when it was spawned. */
  hostEnv: string;
}

/** Started processes of one kind, none of which has had a session. */
export class Shelf {
  readonly #spares = new Set<Spare>();
  readonly #leaving = new Set<Promise<unknown>>();
  #count = 0;
  /** Of the latest task, which the next is taken to resemble. */
  #terms: Terms = {};
  #deaths = 0;
  #refillTimer: NodeJS.Timeout | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly connect: (terms: Terms, signal: AbortSignal) => Promise<Connection>,
    private readonly idleMs: number,
  ) {}

  /** Resolves when `count` processes have started. If one cannot start, rejects and keeps none. */
  async stock(count: number, terms: Terms = {}): Promise<void> {
    this.#count = count;
    this.#markUse(terms);
    for (const spare of [...this.#spares].slice(count)) this.#discard(spare);
    this.#fill();
    const started = [...this.#spares].map((spare) =>
      spare.started.catch(async (error) => {
        if (spare.stopStarting.signal.aborted) return;
        await this.stock(0);
        throw error;
      }),
    );
    await Promise.all([...started, ...this.#leaving]);
  }

  /** A process that is now the caller's to close, or `undefined`. One that is still starting is worth the wait. */
  async take(task: CheckedSessionOptions, signal: AbortSignal): Promise<Connection | undefined> {
    if (this.#count === 0) return undefined;
    this.#markUse(task);
    this.#refillSoon();
    const alike = [...this.#spares].filter(({ kind }) => kind === kindOf(this.#terms));
    const spare = alike.find(({ connection }) => connection?.alive) ?? alike[0] ?? this.#spares.values().next().value;
    if (!spare) return undefined;
    this.#spares.delete(spare);
    const unsubscribe = onAbort(signal, () => spare.stopStarting.abort());
    const connection = await spare.started.catch(() => undefined).finally(unsubscribe);
    if (!connection && signal.aborted) throw abortReason(signal);
    if (connection && (await suits(connection.launched, task).catch(() => false))) return connection;
    this.#discard(spare);
    return undefined;
  }

  #markUse({ allow, onPermission, mcpServers }: Terms): void {
    this.#terms = { allow, onPermission, mcpServers };
    this.#deaths = 0;
    const hostEnv = JSON.stringify(process.env);
    for (const spare of this.#spares) if (spare.hostEnv !== hostEnv) this.#discard(spare);
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => this.#empty(), Math.min(this.idleMs, MAX_DELAY_MS)).unref();
  }

  #empty(): void {
    clearTimeout(this.#refillTimer);
    this.#refillTimer = undefined;
    for (const spare of this.#spares) this.#discard(spare);
  }

  #refillSoon(): void {
    this.#refillTimer ??= setTimeout(() => {
      this.#refillTimer = undefined;
      this.#fill();
    }, REFILL_DELAY_MS).unref();
  }

  #fill(): void {
    while (this.#spares.size < this.#count) {
      const stopStarting = new AbortController();
      const started = this.connect(this.#terms, stopStarting.signal);
      const spare: Spare = { kind: kindOf(this.#terms), started, stopStarting, hostEnv: JSON.stringify(process.env) };
      this.#spares.add(spare);
      void this.#watch(spare);
    }
  }

  async #watch(spare: Spare): Promise<void> {
    spare.connection = await spare.started.catch(() => undefined);
    await spare.connection?.ended;
    if (this.#spares.delete(spare) && ++this.#deaths < DEATHS_TOLERATED) this.#refillSoon();
  }

  #discard(spare: Spare): void {
    this.#spares.delete(spare);
    spare.stopStarting.abort();
    const gone: Promise<unknown> = spare.started
      .then((connection) => connection.close())
      .catch(() => {})
      .then(() => this.#leaving.delete(gone));
    this.#leaving.add(gone);
  }
}
