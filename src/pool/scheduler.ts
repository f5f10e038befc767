import { abortReason, onAbort, unlessAborted } from "../acpclient/waiting.js";
import { Heap } from "./heap.js";

/** One task's place in the queue. It holds at most one slot. */
export interface Place {
  /** Waits for a slot for this agent, giving up the one it holds but not its rank. Rejects when `signal` aborts. */
  acquire(agent: string, signal: AbortSignal): Promise<void>;
  /** Gives up its slot, but not its rank. */
  release(): void;
  /** Always call it. */
  leave(): void;
}

interface Waiter {
  order: number;
  /** Cleared on a cancel; the entry is dropped when it comes up. */
  admit: (() => void) | undefined;
}

interface Lane {
  free: number;
  waiting: Heap<Waiter>;
}

/** Gives each free slot to the oldest task that can use it, so an agent at its limit holds up no other. */
export class Scheduler {
  readonly #lanes = new Map<string, Lane>();
  /** For each conversation, when its last queued task will have left. */
  readonly #conversations = new Map<string, Promise<unknown>>();
  #free: number;
  #joined = 0;

  constructor(concurrency: number, perAgent: Record<string, number>) {
    this.#free = concurrency;
    for (const [agent, free] of Object.entries(perAgent)) this.#lanes.set(agent, { free, waiting: new Heap() });
  }

  /** Tasks of one `conversation` run one at a time, in order, and take no slot while they wait for each other. */
  join(conversation?: string): Place {
    const order = this.#joined++;
    const turn = conversation === undefined ? undefined : this.#joinConversation(conversation);
    let held: Lane | undefined;
    const release = (): void => {
      if (held) this.#take(held, -1);
      held = undefined;
      this.#dispatch();
    };
    return {
      acquire: async (agent, signal) => {
        if (turn?.earlier) await unlessAborted(turn.earlier, signal);
        const lane = this.#laneOf(agent);
        await new Promise<void>((resolve, reject) => {
          const waiter: Waiter = {
            order,
            admit() {
              held = lane;
              unsubscribe();
              resolve();
            },
          };
          const unsubscribe = onAbort(signal, () => {
            waiter.admit = undefined;
            reject(abortReason(signal));
          });
          lane.waiting.push(waiter);
          release();
        });
      },
      release,
      leave() {
        turn?.end();
        release();
      },
    };
  }

  /** Does `work` in a slot of that lane. */
  async within<T>(
    lane: string,
    work: () => Promise<T>,
    signal: AbortSignal = new AbortController().signal,
    conversation?: string,
  ): Promise<T> {
    const place = this.join(conversation);
    return place.acquire(lane, signal).then(work).finally(place.leave);
  }

  #joinConversation(key: string): { earlier?: Promise<unknown>; end(): void } {
    const earlier = this.#conversations.get(key);
    const { promise: ended, resolve: end } = Promise.withResolvers<void>();
    // A task that is cancelled while it waits must not let the next one overtake those before it.
    const last = earlier ? earlier.then(() => ended) : ended;
    this.#conversations.set(key, last);
    void last.then(() => this.#conversations.get(key) === last && this.#conversations.delete(key));
    return { earlier, end };
  }

  #laneOf(agent: string): Lane {
    return this.#lanes.getOrInsertComputed(agent, () => ({ free: Number.POSITIVE_INFINITY, waiting: new Heap() }));
  }

  #dispatch(): void {
    while (this.#free > 0) {
      let oldest: { lane: Lane; waiter: Waiter } | undefined;
      for (const lane of this.#lanes.values()) {
        const waiter = lane.free > 0 ? lane.waiting.peek() : undefined;
        if (waiter && (!oldest || waiter.order < oldest.waiter.order)) oldest = { lane, waiter };
      }
      if (!oldest) return;
      oldest.lane.waiting.dropFirst();
      if (!oldest.waiter.admit) continue;
      this.#take(oldest.lane, 1);
      oldest.waiter.admit();
    }
  }

  #take(lane: Lane, slots: number): void {
    lane.free -= slots;
    this.#free -= slots;
  }
}
