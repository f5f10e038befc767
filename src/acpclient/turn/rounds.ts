import { type Failure, toFailure } from "../errors.js";
import type { CheckedTurn } from "../request.js";
import type { LiveSession } from "../session/live.js";
import { unlessAborted } from "../waiting.js";
import { Meter } from "./budget.js";
import { runCheck } from "./check.js";
import type { TurnIo } from "./turn.js";

const INTERRUPTED = "Your last tool call did not run, and was not refused: you were only stopped to hear this.\n\n";

/** How a turn's rounds ended. */
export interface Outcome {
  failure?: Failure;
  output?: unknown;
}

/**
 * Plays the rounds of one turn: its prompt, then another for as long as a steer waits or its check or review sends one
 * back. Never rejects.
 */
export async function playRounds(session: LiveSession, turn: CheckedTurn, io: TurnIo): Promise<Outcome> {
  const { connection } = session;
  const { review } = turn;
  io.events.push({ type: "session", sessionId: session.id });
  io.events.pushBackWith((paused) => connection.setPaused(paused));
  connection.outlet.attach(io.events);
  try {
    connection.launched.options.place?.onTurn(session.id, turn.prompt);
    io.trail?.mark({ agent: connection.launched.adapter.name, sessionId: session.id });
    if (io.trail?.saved) await io.trail.saved;
    const brief = review?.brief ?? "";
    const tries = { check: 1, review: 1 };
    const { steering } = io;
    session.meterWith(Meter.for(connection.launched.adapter, turn.budget, io.account));
    const again = (prompt: string): CheckedTurn => ({ ...turn, prompt, attachments: [] });
    for (let next = { ...turn, prompt: turn.prompt + steering.begin() + brief }; ;) {
      const { failure, answer, wasStopped } = await session.playRound(next, io);
      if (failure) return { failure };
      const steer = await steering.next();
      if (steer) {
        next = again((wasStopped ? INTERRUPTED : "") + steer + brief);
        continue;
      }
      const complaint = await runCheck(session, turn, { answer, tries: tries.check, signal: io.signal });
      const verdict = complaint ?? (review && (await unlessAborted(review.judge(answer, tries.review), io.signal)));
      if (verdict && "prompt" in verdict) {
        tries[complaint ? "check" : "review"]++;
        next = again(verdict.prompt + (complaint ? brief : ""));
        continue;
      }
      const late = verdict && "failure" in verdict ? undefined : await steering.next(true);
      if (!late) return verdict ?? {};
      next = again(late + brief);
    }
  } catch (error) {
    return { failure: toFailure(error) };
  } finally {
    io.steering.close();
    io.events.pushBackWith(undefined);
  }
}
