import { ApplicationFailure, Context } from "@temporalio/activity";
import { failure, toFailure } from "../acpclient/errors.js";
import { redactedError } from "../acpclient/outlet/outlet.js";
import { rulesOf } from "../acpclient/permissions/policy.js";
import { addUsage, failed, unstartedResult } from "../acpclient/result.js";
import { advance, START_OVER } from "../acpclient/turn/trail.js";
import { offeredAgents } from "../ceiling/agents.js";
import { Ceiling, checkBounds } from "../ceiling/ceiling.js";
import { type AgentRef, createPool, type PoolOptions, type Request, type WorktreeOptions } from "../index.js";
import { checkFields, type Expectation, type Fields, isListOf, TEXTS } from "../request/check-fields.js";
import { PROCESS, SETTINGS } from "../request/check-request.js";
import type { WorkerBounds } from "./admit.js";
import { attempt, WORKER } from "./attempt.js";
import { checkRemoteTask } from "./check-task.js";
import {
  type Input,
  mayHaveEffects,
  type Progress,
  type RemoteResult,
  type RemoteTask,
  type SubagentActivities,
} from "./contract.js";
import { fitted, unpack } from "./parcels.js";
import { Pulse } from "./pulse.js";

const WAIT_FOR_QUOTA_MS = 6 * 3_600_000;
/** Vendors round their times, so a try at the very second would fail again. */
const QUOTA_MARGIN_MS = 1000;

type Settings = "allow" | "env" | "sandbox" | "trust" | "budget" | "timeoutMs" | "idleTimeoutMs";

/** The ceiling: a task may ask for less, never for more. */
export interface ActivityHostOptions extends Pick<Request, Settings>, Pick<PoolOptions, "concurrency" | "perAgent"> {
  /** By default all that are known. */
  agents?: AgentRef[];
  /** Tasks may work in or below these. By default the current folder, or none if there are `repositories`. */
  folders?: string[];
  /** Addresses that a task may name. One that ends in `/*` stands for all below it. */
  repositories?: string[];
  /** How a new worktree is prepared. */
  worktree?: Pick<WorktreeOptions, "copy" | "setup">;
  /** Must pass for every task that may edit. */
  check?: string;
}

export interface Activities {
  /** For `Worker.create`. */
  activities: SubagentActivities;
  /** Call it when the worker has stopped. */
  close(): Promise<void>;
}

/** Their values are checked as those of a task and of a pool. */
const LATER: Expectation = ["", () => true];
const OPTIONS: Fields<ActivityHostOptions> = {
  ...{
    allow: SETTINGS.allow,
    budget: SETTINGS.budget,
    timeoutMs: SETTINGS.timeoutMs,
    idleTimeoutMs: SETTINGS.idleTimeoutMs,
  },
  ...{ env: PROCESS.env, sandbox: PROCESS.sandbox, trust: PROCESS.trust, folders: TEXTS, repositories: TEXTS },
  ...{ concurrency: LATER, perAgent: LATER, worktree: LATER, check: LATER },
  agents: ["a list of names or adapters", (value) => isListOf(value, Boolean)],
};

/** The activity that runs subagents, for a worker of your own. Rejects with `invalid_request` if an option is wrong. */
export async function createActivities(options: ActivityHostOptions = {}): Promise<Activities> {
  const {
    agents,
    repositories = [],
    folders,
    allow,
    worktree,
    check,
    concurrency,
    perAgent,
    ...settings
  } = checkFields(options, OPTIONS);
  const offered = await offeredAgents(agents, settings.env);
  const ceiling = new Ceiling(offered, folders ?? (repositories.length > 0 ? [] : undefined), rulesOf(allow));
  return activitiesWithin({
    ceiling,
    repositories,
    settings,
    work: { worktree, check },
    limits: { concurrency, perAgent },
  });
}

/** `onEnd` hears of each try. */
export function activitiesWithin(
  bounds: WorkerBounds,
  onEnd?: (workflowId: string, result: RemoteResult) => void,
): Activities {
  checkBounds(bounds);
  const pool = createPool(bounds.limits);
  /** A try that has timed out may still be ending its agent when the next one arrives here. */
  const underWay = new Map<string, Promise<unknown>>();

  async function perform(input: Input, context: Context, earlier?: Promise<unknown>): Promise<RemoteResult> {
    const { client, info } = context;
    const progress: Progress = { worker: WORKER, at: {}, ...info.heartbeatDetails, doing: "starting" };
    const pulse = new Pulse(context, progress);
    let task: RemoteTask | undefined;
    try {
      await earlier;
      let result: RemoteResult;
      try {
        task = checkRemoteTask(input && "parcel" in input ? await unpack(client, input.parcel) : input);
        result = await attempt(task, bounds, pool, pulse);
      } catch (error) {
        const reason = toFailure(redactedError(error, bounds.settings.env));
        result = { ...unstartedResult(task?.agent ?? "", reason), acted: mayHaveEffects(progress) };
      }
      progress.usage = addUsage(progress.usage, result.usage);
      result = { ...result, usage: progress.usage, worker: WORKER };
      const isHandover = pulse.ending === "handover" && result.error?.code === "cancelled";
      if (isHandover)
        result = failed(result, failure("crashed", `The worker ${WORKER} had to stop.`, "Run the task again."));
      onEnd?.(info.workflowExecution?.workflowId ?? info.activityId, result);
      const small = await fitted(client, result);
      if (!small.error) return small;
      const delayMs = isHandover ? 0 : retryDelayOf(result, progress, task);
      if (!isHandover && delayMs !== undefined) advance(progress.at, START_OVER);
      throw ApplicationFailure.create({
        ...{ message: small.error.message, type: small.error.code, details: [small] },
        ...{ nonRetryable: delayMs === undefined, nextRetryDelay: delayMs || undefined },
      });
    } finally {
      pulse.close();
    }
  }

  async function runSubagent(input: Input): Promise<RemoteResult> {
    const context = Context.current();
    const key = `${context.info.workflowExecution?.runId} ${context.info.activityId}`;
    const running = perform(input, context, underWay.get(key));
    const ended = running.catch(() => {});
    underWay.set(key, ended);
    return running.finally(() => underWay.get(key) === ended && underWay.delete(key));
  }

  return { activities: { runSubagent }, close: pool.close };
}

/** `undefined` if there must be no further try, and 0 to leave its time to the retry policy. */
function retryDelayOf(
  { error, acted, worktree }: RemoteResult,
  progress: Progress,
  task?: RemoteTask,
): number | undefined {
  // Work in a worktree of the worker's own folder would be left behind.
  if (!error?.retryable || (acted && (!progress.isConfined || worktree))) return undefined;
  if (!error.resetAt) return 0;
  const ms = Math.max(0, Date.parse(error.resetAt) - Date.now()) + QUOTA_MARGIN_MS;
  return ms <= (task?.waitForQuotaMs ?? WAIT_FOR_QUOTA_MS) ? ms : undefined;
}
