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

/** Where a run left its changes. `openWorktree` takes it. */
export interface WorktreeResult {
  id: string;
  path: string;
  /** The folder in it that the agent worked in. */
  cwd: string;
  branch: string;
  /** The commit that it started from: by default the caller's files, uncommitted edits included. */
  base: string;
  /** All changes since `base`, as they were when the turn ended. */
  diff: string;
}

/** What held the agent's processes. */
export type SandboxKind = "bubblewrap" | "sandbox-runtime" | "none";

/** One try of a task that has fallbacks. */
export type Attempt = Pick<Result, "agent" | "model" | "status" | "error" | "sessionId" | "usage" | "durationMs">;

/** How a turn ended, as plain JSON. A failure keeps all that a success would have, except `output`. */
export type Result<Output = unknown> = ResultFields &
  (
    | {
        status: "success";
        /** The value checked against `schema`, if any. */
        output: Output;
        error?: undefined;
      }
    | { status: "error" | "cancelled"; output?: undefined; error: Failure }
  );

interface ResultFields {
  /** Every message chunk, joined exactly. */
  text: string;
  /** The agent's last message. */
  answer: string;
  /** The turn's other messages, without attempts that the agent is known to have abandoned. */
  earlierMessages: string[];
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
  /** What the caller should know, such as a setting that was left out or work that was cut off. */
  notices: string[];
  /** What held during this turn. */
  sandbox: SandboxKind;
  /** The tail of the agent's stderr. */
  stderr: string;
  durationMs: number;
  /** Absent if the run's own new worktree was removed, as it stayed unchanged or was applied. */
  worktree?: WorktreeResult;
  /** With `apply`: whether the changes are in your own files now. */
  applied?: boolean;
  attempts?: Attempt[];
}

/** The same result, ended by `error`. */
export function failed({ output: _, ...fields }: ResultFields & { output?: unknown }, error: Failure): Result<never> {
  return { ...fields, status: error.code === "cancelled" ? "cancelled" : "error", error };
}

/** The result of a turn that ended before the agent got its prompt. */
export function unstartedResult(agent: string, error: Failure): Result<never> {
  const unsaid = { text: "", answer: "", earlierMessages: [], notices: [], sandbox: "none" as const, stderr: "" };
  return failed({ agent, ...unsaid, changedFiles: [], acted: false, denials: [], durationMs: 0 }, error);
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
