import type { ResolvedAdapter } from "./acpclient/adapter.js";
import type { CheckedRequest } from "./acpclient/request.js";
import type { Result } from "./acpclient/result.js";
import { runOnce } from "./acpclient/run.js";
import type { TurnIo } from "./acpclient/turn/turn.js";
import type { Connection } from "./acpclient/wire/connection.js";
import { inWorktree } from "./worktree/index.js";

/** One turn in a session of its own. A `connection` is tied to its folder, so a worktree run must not be given one. */
export async function performTask(
  resolved: ResolvedAdapter,
  request: CheckedRequest,
  io: TurnIo,
  connection?: Connection,
): Promise<Result> {
  if (!request.worktree) return runOnce(resolved, request, io, connection);
  return inWorktree(resolved.adapter.name, request, io, (moved) => runOnce(resolved, moved, io));
}
