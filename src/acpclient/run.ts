import type { ResolvedAdapter } from "./adapter.js";
import { toFailure } from "./errors.js";
import { withinTotalLimit } from "./limits.js";
import { Outlet } from "./outlet/outlet.js";
import type { CheckedRequest } from "./request.js";
import { type Result, unstartedResult } from "./result.js";
import { LiveSession } from "./session/live.js";
import { openLiveSession } from "./session/open.js";
import { Meter } from "./turn/budget.js";
import { playRounds } from "./turn/rounds.js";
import type { TurnIo } from "./turn/turn.js";
import type { Connection } from "./wire/connection.js";

/** An agent that was started ahead of its task: a process, or a session on one. */
export type Started = Connection | LiveSession;

export const connectionOf = (started: Started): Connection =>
  started instanceof LiveSession ? started.connection : started;

/**
 * A run from start to end: one turn in a session of its own, on `warm` or on a new process. Resolves once that process
 * and all that it started are gone, and never rejects. The total limit covers the start too.
 */
export function runOnce(
  resolved: ResolvedAdapter,
  request: CheckedRequest,
  io: TurnIo,
  warm?: Started,
): Promise<Result> {
  // All that the caller gets to see passes through here, and is redacted on the way.
  const outlet = warm ? connectionOf(warm).outlet : new Outlet();
  outlet.attach(io.events);

  return withinTotalLimit(request, io.signal, async (signal) => {
    // A cap that this agent gives no means to keep is refused before anything starts.
    const costLeft = Meter.for(resolved.adapter, request.budget, io.account)?.costLeft;
    // Find the program, start it under a watchdog, shake hands, open the session, and set its model and mode.
    const session =
      warm instanceof LiveSession
        ? warm
        : await openLiveSession(resolved, { ...request, costLeft }, { signal, warm, outlet });
    // Send the prompt, answer the agent's requests, judge the ending, and send back an answer that will not do.
    const outcome = await playRounds(session, request, { ...io, signal });
    // Close before summing up, so that the result has what the agent did last.
    await session.connection.close();
    return session.takeResult(outcome);
  }).catch((error) => outlet.result(unstartedResult(resolved.adapter.name, toFailure(error))));
}
