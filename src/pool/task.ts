import type { Agent } from "../acpclient/adapter.js";
import type { CheckedRequest } from "../acpclient/check-request.js";
import type { Result } from "../acpclient/result.js";
import { runOnce } from "../acpclient/run.js";
import type { TurnIo } from "../acpclient/turn/turn.js";
import type { Connection } from "../acpclient/wire/connection.js";

/** One turn in a session of its own. A `connection` is tied to its folder, so a worktree run must not be given one. */
export async function performTask(
  agent: Agent,
  request: CheckedRequest,
  io: TurnIo,
  connection?: Connection,
): Promise<Result> {
  if (!request.worktree) return runOnce(agent, request, io, connection);
  const { inWorktree } = await import("../worktree/index.js");
  return inWorktree(agent.adapter.name, request, io, (moved) => runOnce(agent, moved, io));
}
