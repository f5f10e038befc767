import type { ResolvedAdapter } from "../acpclient/adapter.js";
import type { CheckedRequest } from "../acpclient/request.js";
import type { Result } from "../acpclient/result.js";
import { runOnce } from "../acpclient/run.js";
import type { TurnIo } from "../acpclient/turn/turn.js";
import type { Connection } from "../acpclient/wire/connection.js";
import { inWorktree } from "../worktree/index.js";

/** One turn in a session of its own. A `connection` is tied to its folder, so a worktree run must not be given one. */
export async function performTask(
  agent: ResolvedAdapter,
  request: CheckedRequest,
  io: TurnIo,
  connection?: Connection,
): Promise<Result> {
  if (!request.worktree) return runOnce(agent, request, io, connection);
  return inWorktree(agent.adapter.name, request, io, (moved) => runOnce(agent, moved, io));
}
