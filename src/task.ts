import type { ResolvedAdapter } from "./acpclient/adapter.js";
import { toFailure } from "./acpclient/errors.js";
import { redactedError } from "./acpclient/outlet/outlet.js";
import type { CheckedRequest } from "./acpclient/request.js";
import { type Result, unstartedResult } from "./acpclient/result.js";
import { runOnce } from "./acpclient/run.js";
import type { TurnIo } from "./acpclient/turn/turn.js";
import { withTools } from "./tools/index.js";
import { Stay } from "./worktree/stay.js";

/** Plays the turn, once the request has been moved into its worktree, if it has one. */
type Play = (request: CheckedRequest, stay?: Stay) => Promise<Result>;

/** One turn in a session of its own. */
export async function performTask(
  resolved: ResolvedAdapter,
  given: CheckedRequest,
  io: TurnIo,
  play: Play = (request) => runOnce(resolved, request, io),
): Promise<Result> {
  const request = await withTools(given);
  return perform(resolved.adapter.name, request, io, play).finally(() => request.toolHost?.close());
}

async function perform(agent: string, request: CheckedRequest, io: TurnIo, play: Play): Promise<Result> {
  const stay = await Stay.begin(agent, request, io.signal, io.trail).catch((error) => {
    // It may quote what a setup has printed.
    throw redactedError(error, request.env);
  });
  if (!stay) return play(request);
  const notices: string[] = [];
  const notify = (text: string): void => {
    io.events.push({ type: "notice", text });
    notices.push(text);
  };
  io.events.push({ type: "notice", text: stay.greeting });
  stay.notices.forEach(notify);
  const played = await play(stay.move(request), stay).catch((error) => unstartedResult(agent, toFailure(error)));
  const finished = await stay.finish(await stay.collect(played, request.prompt), notify);
  return { ...finished, notices: [...notices, ...finished.notices] };
}
