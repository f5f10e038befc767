import type { Event, Usage } from "../acpclient/events.js";
import type { AnyInputs, Budget, Env, ProcessOptions, Request } from "../acpclient/request.js";
import type { Result } from "../acpclient/result.js";
import type { Delivery } from "../acpclient/turn/steering.js";
import type { Turn } from "../acpclient/turn/turn.js";
import type { AgentRef } from "../adapters/index.js";

export interface PoolOptions {
  /** How many tasks run at once. Default 4. */
  concurrency?: number;
  /** Lower limits for single agents, by name. */
  perAgent?: Record<string, number>;
  /** How long warm processes wait for a task before they are stopped. Default 5 min. */
  warmIdleMs?: number;
  /** For all tasks together. Once it is used up no task starts, and those under way stop at their next tool call. */
  budget?: Budget;
  /** How many queued tasks may have their agent started ahead. By default as many as run at once, and at most 8. */
  startAhead?: number;
  /** How long a task may wait in all for quotas whose reset time is known. By default it fails at once. */
  waitForQuotaMs?: number;
  /** A folder that records each task by its `id`. A later pool on it repeats no finished task, and carries on the rest. */
  state?: string;
  /** With `state`: tasks that have failed are tried again. */
  retryFailed?: boolean;
}

/** What to try next. Another agent inherits neither the task's `model` and `effort` nor other vendors' keys in its `env`. */
export interface Fallback {
  agent?: AgentRef;
  model?: string;
  effort?: string;
  /** Added to the task's `env`. */
  env?: Env;
}

export interface WarmOptions extends ProcessOptions {
  /** What the first tasks will be granted, as the sandbox follows from it. Later processes follow the tasks. */
  allow?: Request["allow"];
  /** How many processes to keep ready. Default 1; 0 stops them. */
  count?: number;
}

export interface Task<Output = unknown, Inputs = AnyInputs> extends Request<Output, Inputs> {
  /** Names the task in the pool's `state`. */
  id?: string | number;
  /** Tried in order after `quota`, `model_error` or `not_installed`, and only while no attempt has changed anything. */
  fallback?: Fallback[];
  /** Called when the task leaves the queue. A throw is ignored. */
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

export interface WaitOptions {
  id?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** Runs that go on by themselves. Each completion is handed out exactly once; its run then leaves the list. */
export interface Background {
  start(agent: AgentRef, task: Task, options?: { onEvent?: (event: Event) => void }): BackgroundRun;
  list(): BackgroundRun[];
  /**
   * Takes the completion of the run whose id starts with `id`, or with no id the next of any run. Resolves with
   * `undefined`, taking nothing, on a timeout or an abort, or when nothing is left to wait for. Rejects with
   * `invalid_request` if `id` matches no listed run, or several.
   */
  wait(options?: WaitOptions): Promise<Completion | undefined>;
  /** Steers the run whose id starts with `id`, as a turn's `steer` does. */
  steer(id: string, text: string): Promise<Delivery>;
  /** Cancels the run whose id starts with `id`, and resolves once it has ended. `wait` hands out its completion. */
  stop(id: string): Promise<BackgroundRun>;
}

export interface Pool extends AsyncDisposable {
  start<Output = unknown, Inputs = AnyInputs>(agent: AgentRef, task: Task<Output, Inputs>): Turn<Output>;
  run<Output = unknown, Inputs = AnyInputs>(agent: AgentRef, task: Task<Output, Inputs>): Promise<Result<Output>>;
  /** Keeps `count` started processes ready for tasks with the same agent and options. */
  warm(agent: AgentRef, options?: WarmOptions): Promise<void>;
  readonly background: Background;
  /** Summed over all finished tasks; absent until one reports any. */
  readonly usage: Usage | undefined;
  /** Cancels what is queued or running, and resolves once no process is left. */
  close(): Promise<void>;
}
