// `subagent worker`: Temporal's own worker, with our workflow and our activity.
import { createRequire } from "node:module";
import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import { formatDuration } from "../index.js";
import { log } from "../log.js";
import { activitiesWithin } from "./activities.js";
import type { WorkerBounds } from "./admit.js";
import { WORKER } from "./attempt.js";
import { reach, type Server } from "./server.js";

const LEAVE_MS = 10_000;

/** Takes tasks until `signal` aborts. Those under way then go to other workers. */
export async function serve(server: Server, bounds: WorkerBounds, signal: AbortSignal): Promise<void> {
  const { activities, close } = activitiesWithin(bounds, (id, { agent, error, durationMs }) =>
    log(`${id} (${agent}) ${error ? `failed [${error.code}]` : "succeeded"} after ${formatDuration(durationMs)}`),
  );
  Runtime.install({
    // A task's failure is in our own log already.
    logger: new DefaultLogger(
      "WARN",
      ({ message, meta }) => /^(Activity|Workflow) failed$/.test(message) || log(`${message} ${meta?.error ?? ""}`),
    ),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: "ERROR", other: "ERROR" }), forward: {} },
    },
    shutdownSignals: [],
  });
  const { connection, address, namespace, taskQueue } = await reach(server, (options) =>
    NativeConnection.connect(options),
  );
  try {
    const worker = await Worker.create({
      ...{ connection, namespace, taskQueue, activities, identity: WORKER },
      workflowsPath: createRequire(import.meta.url).resolve("#programs/workflow"),
      maxConcurrentActivityTaskExecutions: bounds.limits.concurrency ?? 4,
      // These workflows have two steps, so a replay is cheap, and none is then tied to a worker that has died.
      maxCachedWorkflows: 0,
    });
    log(`The worker ${WORKER} takes tasks from the queue "${taskQueue}" at ${address}. Ctrl-C hands them on.`);
    await worker.runUntil(
      new Promise((resolve) => (signal.aborted ? resolve(0) : signal.addEventListener("abort", resolve))),
    );
  } catch (error) {
    // A worker that fails as it is made leaves its threads running.
    setTimeout(process.exit, LEAVE_MS).unref();
    const hint = "Check the server, and start the worker again.";
    throw new SubagentError("internal_error", `The worker cannot go on: ${messageOf(error)}`, hint, { cause: error });
  } finally {
    await close();
    await connection.close();
  }
}
