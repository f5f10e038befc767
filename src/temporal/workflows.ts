// Starts a task's workflow or finds it again, waits for its result, and cancels it.
import { setTimeout as sleep } from "node:timers/promises";
import {
  ApplicationFailure,
  CancelledFailure,
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  type WorkflowHandle,
} from "@temporalio/client";
import { failure, messageOf, toFailure } from "../acpclient/errors.js";
import { unstartedResult } from "../acpclient/result.js";
import { abortReason, settlesWithin, unlessAborted } from "../acpclient/waiting.js";
import { log } from "../log.js";
import { Scheduler } from "../pool/scheduler.js";
import { mayHaveEffects, type Progress, type RemoteResult, type RemoteTask } from "./contract.js";
import { decode, pack, wholeResult } from "./parcels.js";

const CANCEL_MS = 15_000;
const LOOK_MS = 1000;
/** Tasks start roughly in order, so the search for running ones ends after so many that still wait. */
const MOST_IDLE = 8;
/** gRPC's codes for a deadline, a rate limit and a server that is away. */
const PASSING = new Set([4, 8, 14]);
const STARTED = 2;

interface Run {
  retryFailed: boolean;
  signal: AbortSignal;
  show?(doing: string): void;
}

export class Workflows {
  /** Each wait is a long poll, of which a server takes only so many. */
  readonly #calls = new Scheduler(Number.POSITIVE_INFINITY, { start: 16, wait: 256 });
  readonly #shown = new Map<WorkflowHandle, (doing: string) => void>();
  readonly #leave = new AbortController();
  #looking: Promise<void> | undefined;
  #unknown = 0;
  #complainedAt = 0;

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {}

  /** Whether every workflow that may have been started has been seen to end. */
  get isSettled(): boolean {
    return this.#unknown === 0;
  }

  /** `wasStored`: the workflow had ended before. One that has come to nothing runs again. */
  async run(id: string, task: RemoteTask, run: Run): Promise<{ result: RemoteResult; wasStored: boolean }> {
    const first = await this.#once(id, task, run, "REJECT_DUPLICATE");
    const { error, sessionId, acted, change } = first.result;
    const isUnfinished = (error?.code === "cancelled" || !sessionId) && (!acted || change);
    const goesAgain = first.wasStored && error && (run.retryFailed || isUnfinished);
    return goesAgain ? this.#once(id, task, run, "ALLOW_DUPLICATE_FAILED_ONLY") : first;
  }

  async close(): Promise<void> {
    this.#leave.abort();
    await this.#looking;
    await this.client.connection.close();
  }

  async #once(
    workflowId: string,
    task: RemoteTask,
    { signal, show }: Run,
    workflowIdReusePolicy: "REJECT_DUPLICATE" | "ALLOW_DUPLICATE_FAILED_ONLY",
  ): Promise<{ result: RemoteResult; wasStored: boolean }> {
    const { client, taskQueue } = this;
    const handle = client.workflow.getHandle(workflowId);
    const start = async (): Promise<boolean> => {
      const parcel = await pack(client, task);
      const options = { taskQueue, workflowId, workflowIdReusePolicy, args: [parcel ? { parcel } : task] };
      return client.workflow.start("subagentTask", { ...options, workflowIdConflictPolicy: "USE_EXISTING" }).then(
        () => false,
        (error) => error instanceof WorkflowExecutionAlreadyStartedError || Promise.reject(error),
      );
    };
    this.#unknown++;
    // An earlier client may have started it, so a task that an interrupt finds unsent is cancelled too.
    const wasStored = await this.#calls
      .within("start", () => this.#patiently(start, signal), signal)
      .catch((error) => (signal.aborted ? false : Promise.reject(error)));
    if (show) this.#shown.set(handle, show);
    if (show) this.#looking ??= this.#look();
    try {
      const wait = (): Promise<RemoteResult> => this.#patiently(() => this.#resultOf(handle, task), this.#leave.signal);
      const ending = this.#calls.within("wait", wait, this.#leave.signal);
      const result = await unlessAborted(ending, signal).catch((error) =>
        signal.aborted ? this.#cancel(handle, task, ending) : Promise.reject(error),
      );
      if (result) this.#unknown--;
      const unheard = failure("cancelled", "No worker has confirmed the cancel yet.", "Check that a worker runs.");
      return { result: result ?? unstartedResult(task.agent, unheard), wasStored };
    } finally {
      this.#shown.delete(handle);
    }
  }

  async #resultOf(handle: WorkflowHandle, { agent }: RemoteTask): Promise<RemoteResult> {
    const result: RemoteResult = await this.client
      .withAbortSignal(this.#leave.signal, () => handle.result())
      .catch((error) => {
        if (!(error instanceof WorkflowFailedError)) throw error;
        const { cause } = error;
        if (cause instanceof ApplicationFailure && cause.details?.[0]) return cause.details[0];
        if (cause instanceof CancelledFailure)
          return unstartedResult(agent, toFailure(abortReason(AbortSignal.abort())));
        const message = `Temporal ended the workflow ${handle.workflowId}: ${messageOf(cause ?? error)}`;
        return { ...unstartedResult(agent, failure("closed", message, "Look at its history.")), acted: true };
      });
    return { ...(await wholeResult(this.client, result)), agent: result.agent || agent };
  }

  /** Resolves with `undefined` if its end is not seen in time. */
  async #cancel(
    handle: WorkflowHandle,
    task: RemoteTask,
    ending: Promise<RemoteResult>,
  ): Promise<RemoteResult | undefined> {
    const cancelling = (async (): Promise<RemoteResult> => {
      const last = await this.#calls.within("start", async () => {
        const { progress } = await this.#pendingIn(handle);
        await handle.cancel();
        return progress;
      });
      const result = await ending;
      // Between two tries no worker can say what the first has done.
      return result.worker ? result : { ...result, acted: result.acted || mayHaveEffects(last) };
    })().catch((error) => {
      if (error?.name !== "WorkflowNotFoundError") throw error;
      return ending.catch(() => unstartedResult(task.agent, toFailure(abortReason(AbortSignal.abort()))));
    });
    return (await settlesWithin(cancelling, CANCEL_MS)) ? cancelling.catch(() => undefined) : undefined;
  }

  async #pendingIn(handle: WorkflowHandle): Promise<{ isRunning: boolean; progress?: Progress }> {
    const { raw } = await this.client.withAbortSignal(this.#leave.signal, () => handle.describe());
    const { state, heartbeatDetails } = raw.pendingActivities?.[0] ?? {};
    const payloads = heartbeatDetails?.payloads;
    return {
      isRunning: state === STARTED,
      progress: payloads?.length ? await decode(this.client, payloads) : undefined,
    };
  }

  async #look(): Promise<void> {
    const { signal } = this.#leave;
    while (!signal.aborted) {
      await sleep(LOOK_MS, undefined, { signal }).catch(() => {});
      let idle = 0;
      for (const [handle, show] of this.#shown) {
        const { isRunning, progress } = await this.#pendingIn(handle).catch(() => ({
          isRunning: false,
          progress: undefined,
        }));
        if (isRunning || progress) show(isRunning ? (progress?.doing ?? "starting") : "waiting for its next try");
        idle = isRunning || progress ? 0 : idle + 1;
        if (idle === MOST_IDLE) break;
      }
    }
  }

  /** The tasks go on while the server is away, so the client waits for it. */
  async #patiently<T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> {
    for (;;) {
      try {
        return await unlessAborted(call(), signal);
      } catch (error) {
        const cause = isGrpcServiceError(error) ? error : (error as Error).cause;
        if (signal.aborted || !isGrpcServiceError(cause) || !PASSING.has(cause.code)) throw error;
        if (Date.now() - this.#complainedAt > 60_000) log(`Waiting for Temporal: ${cause.details}`);
        this.#complainedAt = Date.now();
        await sleep(LOOK_MS, undefined, { signal });
      }
    }
  }
}
