import { toFailure } from "../errors.js";
import type { Event } from "../events.js";
import { type Result, unstartedResult } from "../result.js";
import { onAbort } from "../waiting.js";
import { EventQueue } from "./event-queue.js";

/** One prompt under way: a stream of events, then one result. */
export interface Turn<Output = unknown> {
  /** Has one reader. A slow reader slows the agent; with none, only the latest events are kept. */
  readonly events: AsyncIterable<Event>;
  /** Never rejects. */
  wait(): Promise<Result<Output>>;
  /** Asks the agent to stop, kills it if it does not, and resolves as `wait()` does. */
  cancel(): Promise<Result<Output>>;
}

/** What the work behind a turn writes to and listens to. */
export interface TurnIo {
  events: EventQueue;
  /** Aborts on `cancel()` or with the caller's signal. */
  signal: AbortSignal;
}

/** Runs `work` as a turn. Whatever it throws becomes the result's error. */
export function createTurn<Output>(
  agent: string,
  callerSignal: AbortSignal | undefined,
  work: (io: TurnIo) => Promise<Result>,
): Turn<Output> {
  const startedAt = performance.now();
  const events = new EventQueue();
  const controller = new AbortController();
  const cancel = (): void => {
    events.stopPushingBack();
    controller.abort();
  };
  const unsubscribe = onAbort(callerSignal, cancel);
  const result = work({ events, signal: controller.signal })
    .catch((error) => unstartedResult(agent, toFailure(error)))
    .then((outcome) => {
      unsubscribe();
      events.end();
      return { ...outcome, durationMs: Math.round(performance.now() - startedAt) } as Result<Output>;
    });
  return {
    events,
    wait() {
      events.expectEnd();
      return result;
    },
    cancel() {
      cancel();
      return result;
    },
  };
}
