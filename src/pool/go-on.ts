// Carries on a task that a crash, a cancel or a failure has cut short.
import { failure, toFailure } from "../acpclient/errors.js";
import { reachOf } from "../acpclient/process/sandbox/reach.js";
import type { CheckedRequest } from "../acpclient/request.js";
import { failed, type Result, unstartedResult } from "../acpclient/result.js";
import { type Checkpoint, START_OVER, type Trail } from "../acpclient/turn/trail.js";
import type { Candidate } from "./fallback.js";

/** The task is told again, as some agents forget a turn that did not end. */
const INTERRUPTED = `You were interrupted while working on the task below, so some or all of it may be done. Look at \
what has been done before you repeat any step that has effects. Finish the rest, then give your whole final answer.\n\n`;

/** Where an earlier try has left its work, as a sentence; empty if it has left none. */
export function whereWorkIs({ worktree, acted, sessionId }: Checkpoint, cwd: string): string {
  if (worktree?.stage === "intact") return `Its work is in the worktree ${worktree.id}.`;
  return acted ? `It had already acted in ${cwd}${sessionId ? `, in the session ${sessionId}` : ""}.` : "";
}

/** Performs a task from where its trail ends. One that may have acted gets a new session only with `mayRepeat`. */
export async function goOn(
  { resolved: { adapter }, request }: Candidate,
  trail: Trail,
  notify: (text: string) => void,
  perform: (request: CheckedRequest) => Promise<Result>,
): Promise<Result> {
  const attempt = (wanted: CheckedRequest): Promise<Result> =>
    perform(wanted).catch((error) => unstartedResult(adapter.name, toFailure(error)));
  const before = { ...trail.at, changedFiles: [...(trail.at.changedFiles ?? [])] };
  const { sessionId } = before;
  if (!sessionId && !before.acted) return attempt(request);

  const again = { ...request, prompt: INTERRUPTED + request.prompt };
  let result = await attempt({ ...again, resume: sessionId ?? request.resume });
  // An agent that is not known to ask may have acted unseen.
  const acted = before.acted || (!adapter.askingModes && reachOf(request).write.length > 0);
  const { error } = result;
  if (error?.code !== "resume_failed" || !sessionId) {
    const where = result.worktree ? "" : whereWorkIs(trail.at, request.cwd);
    notify(`This task was cut short earlier. ${result.sessionId ? "It went on from there." : where}`.trim());
  } else if (acted || result.worktree?.diff) {
    const where = result.worktree ? `Its work is in ${result.worktree.path}.` : whereWorkIs(before, request.cwd);
    if (trail.mayRepeat) {
      const isHere = result.worktree || !before.worktree;
      notify(
        `This task was cut short and its session is lost, so it was given to a new one. ${isHere ? where : ""}`.trim(),
      );
      trail.mark({ sessionId: null });
      result = await attempt(again);
    } else {
      const message = `This task was cut short, may have acted, and cannot go on. ${error.message}`;
      const hint = `${where || `Look at ${request.cwd}.`} To give it to a new session all the same, set \`retryFailed\`.`;
      result = failed({ ...result, acted: true }, failure("resume_failed", message, hint));
    }
  } else {
    notify("This task was cut short before it had acted, and its session is lost. It was started afresh.");
    trail.mark({ ...START_OVER, fallback: before.fallback, worktree: trail.at.worktree });
    result = await attempt(request);
  }
  // A worktree tells all that has changed in it.
  const changedFiles = [...new Set([...(before.worktree ? [] : before.changedFiles), ...result.changedFiles])];
  return { ...result, acted: result.acted || Boolean(before.acted), changedFiles };
}
