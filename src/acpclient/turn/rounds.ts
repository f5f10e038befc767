import { type Failure, toFailure } from "../errors.js";
import type { CheckedTurn } from "../request.js";
import type { LiveSession } from "../session/live.js";
import { unlessAborted } from "../waiting.js";
import type { TurnIo } from "./turn.js";

/** How a turn's rounds ended. */
export interface Outcome {
  failure?: Failure;
  output?: unknown;
}

/** Plays the rounds of one turn: its prompt, then another for as long as its review sends one back. Never rejects. */
export async function playRounds(session: LiveSession, turn: CheckedTurn, io: TurnIo): Promise<Outcome> {
  const { connection } = session;
  const { review } = turn;
  io.events.push({ type: "session", sessionId: session.id });
  io.events.pushBackWith((paused) => connection.setPaused(paused));
  connection.outlet.attach(io.events);
  try {
    for (let round = 1, next = { ...turn, prompt: turn.prompt + (review?.brief ?? "") }; ; round++) {
      const { failure, answer } = await session.playRound(next, io);
      if (failure || !review) return { failure };
      const verdict = await unlessAborted(review.judge(answer, round), io.signal);
      if (!("prompt" in verdict)) return verdict;
      next = { ...turn, prompt: verdict.prompt, attachments: [] };
    }
  } catch (error) {
    return { failure: toFailure(error) };
  } finally {
    io.events.pushBackWith(undefined);
  }
}
