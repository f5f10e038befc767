import type { Event } from "../events.js";

/** In characters of wire text. A reader this far behind holds the agent back. More would only make the heap grow. */
const HIGH_WATER = 1 << 14;
/** With no reader, older events go. */
const UNREAD_LIMIT = 4 << 20;
const EVENT_OVERHEAD = 128;
/** A reader that takes nothing for this long, while the caller waits for the result, has been abandoned. */
const STALL_MS = 5000;

const DONE: IteratorReturnResult<undefined> = { done: true, value: undefined };

/** Carries a turn's events to at most one reader, in bounded memory. */
export class EventQueue implements AsyncIterableIterator<Event> {
  /** They see every event, read or not. */
  readonly observers: ((event: Event) => void)[] = [];
  #onPressure: ((paused: boolean) => void) | undefined;
  #events: (Event | undefined)[] = [];
  #sizes: number[] = [];
  #head = 0;
  #size = 0;
  #dropped = 0;
  #taken = 0;
  #waiting: ((result: IteratorResult<Event>) => void)[] = [];
  #reading = false;
  #mayPushBack = true;
  #lifts = 0;
  #paused = false;
  #willLook = false;
  #ended = false;
  #resultAwaited = false;
  #stallTimer: NodeJS.Timeout | undefined;

  /** Whether the source is held back just now. */
  get paused(): boolean {
    return this.#paused;
  }

  /** `listener` is told when the source should pause and when it may go on. The one before it is let go. */
  pushBackWith(listener: ((paused: boolean) => void) | undefined): void {
    this.#onPressure?.(false);
    this.#onPressure = listener;
    listener?.(this.#paused);
  }

  /** `size` is roughly how many characters the event holds. */
  push(event: Event, size = 0): void {
    for (const observer of this.observers) observer(event);
    if (this.#ended) return;
    if (this.#waiting.length > 0) {
      this.#waiting.shift()?.({ done: false, value: event });
      return;
    }
    this.#events.push(event);
    this.#sizes.push(size + EVENT_OVERHEAD);
    this.#size += size + EVENT_OVERHEAD;
    if (this.#size <= HIGH_WATER) return;
    if (this.#reading && this.#mayPushBack) {
      this.#pauseIfStillBehind();
      return;
    }
    for (; this.#size > UNREAD_LIMIT && this.#head < this.#events.length - 1; this.#dropped++) this.#shift();
  }

  end(): void {
    this.#ended = true;
    this.#setPaused(false);
    for (const resolve of this.#waiting.splice(0)) resolve(DONE);
  }

  /** From now on the agent's output is read whether or not the reader keeps up, as a turn that is ending needs. */
  stopPushingBack(): void {
    this.#mayPushBack = false;
    this.#setPaused(false);
  }

  /** Lets the agent's output through until `work` is done, which the reader itself may be waiting for. */
  async unpausedFor<T>(work: Promise<T>): Promise<T> {
    this.#lifts++;
    this.#setPaused(false);
    return work.finally(() => this.#lifts--);
  }

  /** The caller waits for the result, perhaps in the very code that should be reading. */
  expectEnd(): void {
    this.#resultAwaited = true;
  }

  [Symbol.asyncIterator](): this {
    this.#reading = true;
    return this;
  }

  next(): Promise<IteratorResult<Event>> {
    this.#reading = true;
    this.#taken++;
    if (this.#dropped > 0) {
      const text = `${this.#dropped} events were dropped because nothing was reading them. The result is whole.`;
      this.#dropped = 0;
      return Promise.resolve({ done: false, value: { type: "notice", text } });
    }
    if (this.#head === this.#events.length) {
      return this.#ended ? Promise.resolve(DONE) : new Promise((resolve) => this.#waiting.push(resolve));
    }
    const value = this.#shift();
    if (this.#paused && this.#size < HIGH_WATER / 2) this.#setPaused(false);
    return Promise.resolve({ done: false, value });
  }

  async return(): Promise<IteratorResult<Event>> {
    this.#events = [];
    this.#sizes = [];
    this.#head = this.#size = this.#dropped = 0;
    this.end();
    return DONE;
  }

  #shift(): Event {
    const event = this.#events[this.#head] as Event;
    this.#size -= this.#sizes[this.#head] as number;
    this.#events[this.#head++] = undefined;
    if (this.#head >= 1024 && this.#head * 2 >= this.#events.length) {
      this.#events = this.#events.slice(this.#head);
      this.#sizes = this.#sizes.slice(this.#head);
      this.#head = 0;
    }
    return event;
  }

  /** A quick reader empties the queue in the promise jobs that follow one read of the pipe, and so needs no pause. */
  #pauseIfStillBehind(): void {
    if (this.#willLook) return;
    this.#willLook = true;
    const look = (): void => {
      this.#willLook = false;
      if (this.#size > HIGH_WATER && this.#mayPushBack && this.#lifts === 0 && !this.#ended) this.#setPaused(true);
    };
    queueMicrotask(() => process.nextTick(look));
  }

  #setPaused(paused: boolean): void {
    if (paused === this.#paused) return;
    this.#paused = paused;
    clearInterval(this.#stallTimer);
    if (paused) this.#watchForStall();
    this.#onPressure?.(paused);
  }

  #watchForStall(): void {
    let taken = this.#taken;
    this.#stallTimer = setInterval(() => {
      if (this.#resultAwaited && taken === this.#taken) {
        this.#reading = false;
        this.#setPaused(false);
      }
      taken = this.#taken;
    }, STALL_MS).unref();
  }
}
