import { type Failure, toFailure } from "../errors.js";
import type { CheckedTurn } from "../request.js";
import type { LiveSession } from "../session/live.js";
import { unlessAborted } from "../waiting.js";
import { runCheck } from "./check.js";
import type { TurnIo } from "./turn.js";

/** How a turn's rounds ended. */
export interface Outcome {
  failure?: Failure;
  output?: unknown;
}

/** Plays the rounds of one turn: its prompt, then another for as long as its check or review sends one back. Never rejects. */
export async function playRounds(session: LiveSession, turn: CheckedTurn, io: TurnIo): Promise<Outcome> {
  const { connection } = session;
  const { review } = turn;
  connection.launched.options.place?.onTurn(session.id, turn.prompt);
  io.events.push({ type: "session", sessionId: session.id });
  io.events.pushBackWith((paused) => connection.setPaused(paused));
  connection.outlet.attach(io.events);
  try {
    const brief = review?.brief ?? "";
    const tries = { check: 1, review: 1 };
    for (let next = { ...turn, prompt: turn.prompt + brief }; ; ) {
      const { failure, answer } = await session.playRound(next, io);
      if (failure) return { failure };
      const complaint = await runCheck(session, turn, { answer, tries: tries.check, signal: io.signal });
      const verdict = complaint ?? (review && (await unlessAborted(review.judge(answer, tries.review), io.signal)));
      if (!verdict || !("prompt" in verdict)) return verdict ?? {};
      tries[complaint ? "check" : "review"]++;
      next = { ...turn, prompt: verdict.prompt + (complaint ? brief : ""), attachments: [] };
    }
  } catch (error) {
    return { failure: toFailure(error) };
  } finally {
    io.events.pushBackWith(undefined);
  }
}
