import type { Event, Usage } from "../acpclient/events.js";
import type { ProcessOptions, Request } from "../acpclient/request.js";
import type { Result } from "../acpclient/result.js";
import type { Turn } from "../acpclient/turn.js";
import type { AgentRef } from "../adapters/index.js";

export interface PoolOptions {
  /** How many tasks run at once. Default 4. */
  concurrency?: number;
  /** Lower limits for single agents, by name. */
  perAgent?: Record<string, number>;
}

export interface Task<Output = unknown> extends Request<Output> {
  /** Tried in order after `quota`, `model_error` or `not_installed`, and only while no attempt has changed anything. */
  fallback?: { agent?: AgentRef; model?: string; effort?: string }[];
  /** Called when the task leaves the queue. */
  onStart?: () => void;
}

export interface BackgroundRun {
  id: string;
  agent: string;
  /** The start of the prompt, on one line. */
  label: string;
  state: "queued" | "running" | "finished";
  /** In ISO 8601. */
  createdAt: string;
}

export interface Completion extends BackgroundRun {
  result: Result;
}

/** Runs that go on by themselves. Each completion is handed out exactly once; its run then leaves the list. */
export interface Background {
  start(agent: AgentRef, task: Task, options?: { onEvent?: (event: Event) => void }): BackgroundRun;
  list(): BackgroundRun[];
  /**
   * Takes the completion of the run whose id starts with `id`, or with no id the next of any run. Resolves with
   * `undefined`, taking nothing, on a timeout or an abort, or when nothing is left to wait for.
   */
  wait(options?: { id?: string; timeoutMs?: number; signal?: AbortSignal }): Promise<Completion | undefined>;
  /** Cancels the run whose id starts with `id`, and resolves once it has ended. `wait` hands out its completion. */
  stop(id: string): Promise<BackgroundRun>;
}

export interface Pool extends AsyncDisposable {
  start<Output = unknown>(agent: AgentRef, task: Task<Output>): Turn<Output>;
  run<Output = unknown>(agent: AgentRef, task: Task<Output>): Promise<Result<Output>>;
  /** Keeps `count` started processes ready for tasks with the same agent and options. */
  warm(agent: AgentRef, options?: ProcessOptions & { count?: number }): Promise<void>;
  readonly background: Background;
  /** Summed over all finished tasks; absent until one reports any. */
  readonly usage: Usage | undefined;
  /** Cancels what is queued or running, and resolves once no process is left. */
  close(): Promise<void>;
}
