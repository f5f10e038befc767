// One try of a task on this worker, from where the last one's heartbeats left it.
import { hostname } from "node:os";
import { relative } from "node:path";
import { failure, SubagentError, toFailure } from "../acpclient/errors.js";
import { secretsIn } from "../acpclient/outlet/secrets.js";
import { isRunning, processName } from "../acpclient/process/claims.js";
import { failed } from "../acpclient/result.js";
import { advance, START_OVER, Trail } from "../acpclient/turn/trail.js";
import { openWorktree, type Pool, progressLine, type Result } from "../index.js";
import { TRAIL } from "../pool/pool.js";
import { admit, isConfined, type WorkerBounds } from "./admit.js";
import { type Change, mayHaveEffects, type RemoteResult, type RemoteTask } from "./contract.js";
import type { Pulse } from "./pulse.js";

export const WORKER = `${process.pid}@${hostname()}`;

/** So many changed files pass to the next try, as a heartbeat must stay small. */
const MOST_FILES = 200;

export async function attempt(task: RemoteTask, bounds: WorkerBounds, pool: Pool, pulse: Pulse): Promise<RemoteResult> {
  const { progress, signal } = pulse;
  const { agent, request, commit } = await admit(task, bounds, signal, progress.commit);
  const notices = takeOver(pulse);
  const confined = isConfined(request) && !mayHaveEffects(progress);
  Object.assign(progress, { worker: WORKER, holder: processName(), isConfined: confined, commit });

  const trail: Trail = new Trail(structuredClone(progress.at), ({ result: _, ...step }) => {
    advance(progress.at, step);
    progress.at.changedFiles?.splice(MOST_FILES);
    return step.sessionId || step.acted ? pulse.beat() : trail.saved;
  });
  trail.mayRepeat = confined;
  const turn = pool.start(agent, Object.assign({ ...request, signal }, { [TRAIL]: trail }));
  for await (const event of turn.events) progress.doing = progressLine(event) ?? progress.doing;
  const played = await turn.wait();
  progress.holder = undefined;

  const result = { ...played, notices: [...notices, ...played.notices] };
  if (pulse.ending === "handover" && result.error) return withoutDiff(result);
  const diff = result.worktree?.diff ?? "";
  if (secretsIn({ ...process.env, ...request.env }).some((secret) => diff.includes(secret))) {
    const message = "The change holds one of the worker's keys, so it stays on the worker.";
    const hint = `Look at the worktree ${result.worktree?.id} on ${WORKER}.`;
    return failed(withoutDiff(result), failure("policy_violation", message, hint));
  }
  return task.repository && commit ? handBack(result, { repository: task.repository, base: commit }) : result;
}

/** Throws if the task is not safe to go on with. Returns what its caller should know. */
function takeOver({ progress }: Pulse): string[] {
  const { holder, worker, at } = progress;
  if (holder && holder !== processName() && isRunning(holder)) {
    if (mayHaveEffects(progress)) {
      const hint = `Its agent may still be at work, in the session ${at.sessionId}. Look at that worker.`;
      throw new SubagentError("crashed", `The worker ${worker} has stalled in this task.`, hint, { retryable: false });
    }
    advance(at, START_OVER);
  }
  return holder || at.sessionId ? [`The worker ${worker} stopped before this task had ended.`] : [];
}

function withoutDiff(result: Result): Result {
  return result.worktree ? { ...result, worktree: { ...result.worktree, diff: "" } } : result;
}

/** The caller gets the diff, and the worker keeps nothing. A worktree whose changes could not be collected stays. */
async function handBack(result: Result, change: Change): Promise<RemoteResult> {
  const { worktree, ...rest } = result;
  if (!worktree || result.error?.code === "worktree_failed") return result;
  const notices = [...result.notices];
  await openWorktree(worktree)
    .then((opened) => opened.discard())
    .catch((error) => notices.push(`The worktree ${worktree.id} is still on the worker: ${toFailure(error).message}`));
  const changedFiles = result.changedFiles.map((file) => relative(worktree.path, file));
  return { ...rest, notices, changedFiles, ...(worktree.diff && { change: { ...change, diff: worktree.diff } }) };
}
