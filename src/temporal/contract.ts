// What passes through Temporal. All of it is JSON, and is kept in a workflow's history.
import type { Usage } from "../acpclient/events.js";
import type { Request, WorktreeOptions } from "../acpclient/request.js";
import type { Result } from "../acpclient/result.js";
import type { Checkpoint } from "../acpclient/turn/trail.js";

export const TASK_QUEUE = "subagents";

type Shared = "prompt" | "model" | "effort" | "instructions" | "resume" | "allow" | "trust" | "budget" | "apply";
type Retries = "checkRetries" | "schemaRetries";
type Limits = Extract<keyof Request, `${string}Ms`>;

/** A request that names no program and holds no key. The worker refuses what is above its ceiling. */
export interface RemoteTask extends Pick<Request, Shared | Retries | Limits> {
  /** One that the worker offers. */
  agent: string;
  /** A folder of the worker, by default its first. With `repository`, a folder inside that. */
  cwd?: string;
  /** A git repository that the worker fetches. The task gets a worktree of it, and its result has `change`. */
  repository?: string;
  /** A branch, tag or commit. By default the repository's HEAD. */
  revision?: string;
  worktree?: boolean | Pick<WorktreeOptions, "base" | "dependencies"> | { id: string };
  sandbox?: boolean;
  check?: string;
  /** A JSON Schema. */
  schema?: Record<string, unknown>;
  attachments?: { name: string; mimeType: string; base64: string }[];
  fallback?: { agent?: string; model?: string; effort?: string }[];
  /** A quota that is lifted later than this from now fails the task. Default 6 hours. */
  waitForQuotaMs?: number;
}

/** What a task has changed in its `repository`. */
export interface Change {
  repository: string;
  /** The commit that `revision` stood for. */
  base: string;
  /** For `git apply` on `base`. Absent if it is only in the result's parcel. */
  diff?: string;
}

/** Stands for a value that is too large for a payload. */
export interface Parcel {
  id: string;
  parts: number;
}

/** With a `repository`, `changedFiles` start from its top. */
export type RemoteResult<Output = unknown> = Result<Output> & {
  /** Who ran it, as `pid@host`. Paths, `sessionId` and `worktree` belong to that machine. */
  worker?: string;
  change?: Change;
  /** Present if large fields were left out. `wholeResult` gets them. */
  parcel?: Parcel;
};

export type Input = RemoteTask | { parcel: Parcel };

export interface SubagentActivities {
  runSubagent(task: Input): Promise<RemoteResult>;
}

/** The details of a heartbeat, from which the next try goes on. */
export interface Progress {
  /** One line for a person. */
  doing: string;
  worker: string;
  /** The worker's process, until its agent has ended. */
  holder?: string;
  at: Checkpoint;
  /** Whether it can have had no effect outside a worktree. */
  isConfined?: boolean;
  commit?: string;
  /** Of the tries that have ended. */
  usage?: Usage;
}

/** Whether running the task again could repeat an effect. */
export function mayHaveEffects(progress: Progress | undefined): boolean {
  return progress?.at.sessionId !== undefined && !progress.isConfined;
}
