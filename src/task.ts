import type { ResolvedAdapter } from "./acpclient/adapter.js";
import type { CheckedRequest } from "./acpclient/request.js";
import type { Result } from "./acpclient/result.js";
import { runOnce } from "./acpclient/run.js";
import type { TurnIo } from "./acpclient/turn/turn.js";
import { withTools } from "./tools/index.js";
import { Stay } from "./worktree/stay.js";

/** One turn in a session of its own. `inPlace` runs one that has no worktree, and may use a warm process for that. */
export async function performTask(
  resolved: ResolvedAdapter,
  given: CheckedRequest,
  io: TurnIo,
  inPlace = (request: CheckedRequest): Promise<Result> => runOnce(resolved, request, io),
): Promise<Result> {
  const request = await withTools(given);
  return perform(resolved, request, io, inPlace).finally(() => request.toolHost?.close());
}

async function perform(
  resolved: ResolvedAdapter,
  request: CheckedRequest,
  io: TurnIo,
  inPlace: (request: CheckedRequest) => Promise<Result>,
): Promise<Result> {
  const stay = await Stay.begin(resolved.adapter.name, request, io.signal);
  if (!stay) return inPlace(request);
  const notices: string[] = [];
  const notify = (text: string): void => {
    io.events.push({ type: "notice", text });
    notices.push(text);
  };
  io.events.push({ type: "notice", text: stay.greeting });
  stay.notices.forEach(notify);
  const result = await stay.collect(await runOnce(resolved, stay.move(request), io), request.prompt);
  const finished = await stay.finish(result, notify);
  return { ...finished, notices: [...notices, ...finished.notices] };
}
