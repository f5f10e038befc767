import { toFailure } from "../errors.js";
import type { Event } from "../events.js";
import { type Result, unstartedResult } from "../result.js";
import { onAbort } from "../waiting.js";
import type { Account } from "./budget.js";
import { EventQueue } from "./event-queue.js";
import { type Delivery, Steering } from "./steering.js";
import { traced } from "./trace.js";
import type { Trail } from "./trail.js";

/** One prompt under way: a stream of events, then one result. */
export interface Turn<Output = unknown> {
  /** Has one reader. A slow reader slows the agent; with none, only the latest events are kept. */
  readonly events: AsyncIterable<Event>;
  /** Never rejects. */
  wait(): Promise<Result<Output>>;
  /** Asks the agent to stop, kills it if it does not, and resolves as `wait()` does. */
  cancel(): Promise<Result<Output>>;
  /** Adds guidance to the turn, and says how that reaches the agent. Rejects with `closed` once the turn has ended. */
  steer(text: string): Promise<Delivery>;
}

/** What the work behind a turn writes to and listens to. */
export interface TurnIo {
  events: EventQueue;
  /** Aborts on `cancel()` or with the caller's signal. */
  signal: AbortSignal;
  steering: Steering;
  /** The budget of its pool. */
  account?: Account;
  trail?: Trail;
}

/** Runs `work` as a turn. Whatever it throws becomes the result's error. */
export function createTurn<Output>(
  agent: string,
  { signal: callerSignal, model }: { signal?: AbortSignal; model?: string },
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
  const steering = new Steering();
  const result = traced({ agent, model }, events, async () => {
    const io = { events, signal: controller.signal, steering };
    const outcome = await work(io).catch((error) => unstartedResult(agent, toFailure(error)));
    const lost = await steering.end();
    for (const text of lost) events.push({ type: "notice", text });
    unsubscribe();
    events.end();
    const durationMs = Math.round(performance.now() - startedAt);
    return { ...outcome, notices: [...outcome.notices, ...lost], durationMs };
  }) as Promise<Result<Output>>;
  return {
    events,
    steer: (text) => steering.add(text),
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
