// Decides from a task's record whether it is finished, goes on or starts afresh, and keeps that record.
import { type ErrorCode, messageOf } from "../../acpclient/errors.js";
import { failed, type Result } from "../../acpclient/result.js";
import { oneLine } from "../../acpclient/text.js";
import { START_OVER, type Step, Trail } from "../../acpclient/turn/trail.js";
import type { TurnIo } from "../../acpclient/turn/turn.js";
import { invalid } from "../../request/check-fields.js";
import { sweep } from "../../worktree/remove.js";
import { openWorktree } from "../../worktree/worktree.js";
import { whereWorkIs } from "../go-on.js";
import { sleepUntil } from "../quota.js";
import type { Task } from "../types.js";
import { StateFolder } from "./folder.js";
import type { Subject } from "./identity.js";

/** Going on in the same worktree would end the same way. */
const DEAD_ENDS: ReadonlySet<ErrorCode | undefined> = new Set(["conflict", "worktree_failed"]);

export class State {
  readonly #folder: StateFolder;
  readonly #underWay = new Set<string>();
  readonly #closing = new AbortController();
  readonly #quiet: Promise<void>;

  constructor(
    path: string,
    private readonly retryFailed: boolean,
  ) {
    this.#folder = new StateFolder(path);
    this.#quiet = sleepUntil(this.#folder.quietAt, this.#closing.signal);
  }

  /** Throws unless a task with this id can be taken now. */
  check(id: Task["id"]): void {
    if (id === undefined)
      throw invalid("A task of a pool with `state` has no `id`.", "Give it one that never changes.");
    if (this.#underWay.has(String(id))) {
      throw invalid(`The task "${oneLine(String(id))}" is under way already.`, "Give each task an `id` of its own.");
    }
  }

  /** The stored result, or else that of `work`, which is then stored. */
  keep(id: string, subject: Subject, io: Partial<TurnIo>, work: (trail: Trail) => Promise<Result>): Promise<Result> {
    this.#underWay.add(id);
    return this.#keep(id, subject, io, work).finally(() => this.#underWay.delete(id));
  }

  close(): void {
    this.#closing.abort();
    this.#folder.close();
  }

  async #keep(
    id: string,
    subject: Subject,
    io: Partial<TurnIo>,
    work: (trail: Trail) => Promise<Result>,
  ): Promise<Result> {
    const { identity, cwd } = subject;
    const { identity: known, at, wasTorn, append } = this.#folder.open(id);
    const { result: earlier, worktree } = at;
    const notices = wasTorn ? ["The last step in this task's record was half written, and was left out."] : [];
    const isSame = known?.work === identity.work;
    const hasOtherGrants = known?.grants !== identity.grants;
    const wantsMore = hasOtherGrants && Boolean(earlier?.error || earlier?.denials.length);
    const isFinished = isSame && earlier && !wantsMore && !(earlier.error && this.retryFailed);
    // Before any other task starts.
    if (isFinished) io.account?.add(earlier.usage);
    await this.#quiet;

    const startsOver = !isSame || (earlier && (!at.acted || DEAD_ENDS.has(earlier.error?.code)));
    if (worktree?.stage === "changing" && (isFinished || startsOver)) await sweep(worktree.id, cwd);
    if (isFinished) {
      if (hasOtherGrants) notices.push("This task had finished before its permissions changed, and did not run again.");
      return restored({ ...earlier, notices: [...earlier.notices, ...notices] }, subject);
    }
    if (known && startsOver) {
      const why = isSame ? "is being tried again" : "has changed since it last ran";
      notices.push(`This task ${why}, so it starts afresh. ${whereWorkIs(at, cwd)}`.trim());
    }

    // The record stays as it is until the task takes its first step.
    let first: Step | undefined = startsOver ? START_OVER : { result: null };
    const trail = new Trail(startsOver ? {} : { ...at, result: undefined }, (step) => {
      const stored = step.result ? { ...step, result: storable(step.result, subject) } : step;
      append({ ...(known && first), ...stored }, first && identity);
      first = undefined;
      return undefined;
    });
    trail.mayRepeat = this.retryFailed;
    for (const text of notices) io.events?.push({ type: "notice", text });
    const outcome = await work(trail);
    const result = { ...outcome, notices: [...notices, ...outcome.notices] };
    try {
      // A task that was cancelled, or never reached its agent, is not finished.
      if (result.status !== "cancelled" && result.sessionId !== undefined) trail.mark({ result, acted: result.acted });
    } catch (error) {
      result.notices.push(messageOf(error));
    }
    return result;
  }
}

/** All else in a result has been redacted, but a diff must be exact. `output` follows from the answer. */
function storable(result: Result, { secrets, review }: Subject): Result {
  const { worktree } = result;
  const holdsKey = worktree?.diff && secrets?.().some((secret) => worktree.diff.includes(secret));
  return {
    ...result,
    ...(review && { output: undefined }),
    ...(holdsKey && { worktree: { ...worktree, diff: null as never } }),
  };
}

async function restored(result: Result, { review }: Subject): Promise<Result> {
  const { worktree } = result;
  if (worktree && worktree.diff === null) {
    worktree.diff = await openWorktree(worktree)
      .then((opened) => opened.diff())
      .catch(() => {
        result.notices.push("The diff held a key, so it was not stored, and its worktree is gone.");
        return "";
      });
  }
  const verdict = result.status === "success" && (await review?.judge(result.answer, Number.POSITIVE_INFINITY));
  if (!verdict || "prompt" in verdict) return result;
  return "failure" in verdict ? failed(result, verdict.failure) : ({ ...result, ...verdict } as Result);
}
