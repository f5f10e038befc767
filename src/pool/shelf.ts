import { abortReason, MAX_DELAY_MS, onAbort } from "../acpclient/waiting.js";
import type { Connection } from "../acpclient/wire/connection.js";

/** A spawn stalls the host for some milliseconds, so the task that took a process gets its prompt out first. */
const REFILL_DELAY_MS = 100;
/** After this many processes in a row have died unused, only the next task brings new ones. */
const DEATHS_TOLERATED = 3;

interface Spare {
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
  #deaths = 0;
  #refillTimer: NodeJS.Timeout | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly connect: (signal: AbortSignal) => Promise<Connection>,
    private readonly idleMs: number,
  ) {}

  /** Resolves when `count` processes have started. If one cannot start, rejects and keeps none. */
  async stock(count: number): Promise<void> {
    this.#count = count;
    this.#markUse();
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
  async take(signal: AbortSignal): Promise<Connection | undefined> {
    if (this.#count === 0) return undefined;
    this.#markUse();
    this.#refillSoon();
    const spare = [...this.#spares].find(({ connection }) => connection?.alive) ?? this.#spares.values().next().value;
    if (!spare) return undefined;
    this.#spares.delete(spare);
    const unsubscribe = onAbort(signal, () => spare.stopStarting.abort());
    const connection = await spare.started.catch(() => undefined).finally(unsubscribe);
    if (!connection && signal.aborted) throw abortReason(signal);
    return connection;
  }

  #markUse(): void {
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
      const started = this.connect(stopStarting.signal);
      const spare: Spare = { started, stopStarting, hostEnv: JSON.stringify(process.env) };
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
