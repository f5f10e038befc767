import type { Failure } from "./errors.js";
import type { ToolKind, Usage } from "./events.js";

/** Something that the agent asked for and did not get. */
export interface Denial {
  toolId: string;
  kind: ToolKind | "question";
  title: string;
  reason: string;
  paths: string[];
  command?: string;
}

/** Where a `worktree: true` run left its changes. Absent when it changed nothing. */
export interface Worktree {
  path: string;
  /** The folder in it that the agent worked in. Pass it as `cwd` to resume. */
  cwd: string;
  branch: string;
  /** The commit that the run started from: the caller's files, uncommitted edits included. */
  base: string;
  /** The run's own changes, as a patch for `git apply`. */
  diff: string;
}

/** One try of a task that has fallbacks. */
export type Attempt = Pick<Result, "agent" | "model" | "status" | "error" | "sessionId" | "usage" | "durationMs">;

/** How a turn ended, as plain JSON. A failure keeps all that a success would have. */
export interface Result<Output = unknown> {
  status: "success" | "error" | "cancelled";
  /** Every message chunk, joined exactly. */
  text: string;
  /** The text after the last tool call. */
  answer: string;
  /** The value checked against `schema`. */
  output?: Output;
  /** Pass it as `resume` to go on. Absent when no session was opened. */
  sessionId?: string;
  agent: string;
  model?: string;
  stopReason?: string;
  /** Absent when unknown, never zero. */
  usage?: Usage;
  /** Absolute paths that the agent's edit tools changed. Files written by its commands show only in a worktree run. */
  changedFiles: string[];
  /** Whether a tool ran that could have changed something. If so, sending the prompt again may repeat its effects. */
  acted: boolean;
  denials: Denial[];
  /** The tail of the agent's stderr. */
  stderr: string;
  durationMs: number;
  /** Present when `status` is `error`. */
  error?: Failure;
  worktree?: Worktree;
  attempts?: Attempt[];
}

/** The status and error of a turn that ended for `reason`, or for none. */
export function endingOf(reason: Failure | undefined): Pick<Result, "status" | "error"> {
  if (!reason) return { status: "success" };
  return reason.code === "cancelled" ? { status: "cancelled" } : { status: "error", error: reason };
}

/** The result of a run that ended before the agent got its prompt. */
export function unstartedResult(agent: string, reason: Failure): Result<never> {
  const nothing = { text: "", answer: "", changedFiles: [], acted: false, denials: [], stderr: "", durationMs: 0 };
  return { ...endingOf(reason), agent, ...nothing };
}

/** Adds two counts, or with `sign` -1 subtracts the second. Unknown counts stay unknown. */
export function addUsage(first: Usage | undefined, second: Usage | undefined, sign: 1 | -1 = 1): Usage | undefined {
  if (!first || !second) return first ?? second;
  const sum = { ...first };
  for (const [name, count] of Object.entries(second) as [keyof Usage, number][]) {
    sum[name] = (sum[name] ?? 0) + sign * count;
  }
  return sum;
}
