// Runs inside Temporal's workflow sandbox, so nothing here may import Node's modules.
import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  isCancellation,
  proxyActivities,
  TimeoutFailure,
} from "@temporalio/workflow";
import { failure, messageOf } from "../acpclient/errors.js";
import { unstartedResult } from "../acpclient/result.js";
import { type Input, mayHaveEffects, type Progress, type RemoteResult, type SubagentActivities } from "./contract.js";

const DEFAULTS: ActivityOptions = {
  // The worker keeps the task's own time limits, and a missed heartbeat tells of its death.
  startToCloseTimeout: "30 days",
  heartbeatTimeout: "20s",
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  retry: { maximumAttempts: 5 },
};

/**
 * Runs a task from a workflow, and resolves with its result, also if that is a failure. In a cancelled scope it rejects
 * with a `CancelledFailure` once the agent has ended, whose first detail is the result so far.
 */
export async function runSubagent<Output = unknown>(
  task: Input,
  options: ActivityOptions = {},
): Promise<RemoteResult<Output>> {
  const activities = proxyActivities<SubagentActivities>({ ...DEFAULTS, ...options });
  const result = await activities.runSubagent(task).catch((error) => {
    if (isCancellation(error) || !(error instanceof ActivityFailure)) throw error;
    return resultIn(error, "agent" in task ? task.agent : "");
  });
  if (result.error && CancellationScope.current().consideredCancelled) {
    throw new CancelledFailure(result.error.message, [result]);
  }
  return result as RemoteResult<Output>;
}

function resultIn({ cause }: ActivityFailure, agent: string): RemoteResult {
  const [result] = (cause instanceof ApplicationFailure && cause.details) || [];
  if (result) return result as RemoteResult;
  const isLost = cause instanceof TimeoutFailure;
  const last = isLost ? (cause.lastHeartbeatDetails as Progress | undefined) : undefined;
  const error = isLost
    ? failure("crashed", `No worker saw the task to its end: ${cause.message}.`, "Look at the workers' logs.")
    : failure("internal_error", messageOf(cause), "Check that the task queue's workers have the subagent activity.");
  return { ...unstartedResult(agent, error), acted: mayHaveEffects(last), worker: last?.worker };
}

/** One task as a workflow of its own. It fails if the task does, with the result as the failure's first detail. */
export async function subagentTask(task: Input): Promise<RemoteResult> {
  const result = await runSubagent(task).catch((error) => {
    if (error instanceof CancelledFailure && error.details[0]) return error.details[0] as RemoteResult;
    throw error;
  });
  if (!result.error) return result;
  throw ApplicationFailure.nonRetryable(result.error.message, result.error.code, result);
}
