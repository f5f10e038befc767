import type { Context } from "@temporalio/activity";
import { ActivityCancelledError } from "@temporalio/client";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import type { Progress } from "./contract.js";

const BEAT_MS = 1000;
/** The share of the heartbeat timeout after which a worker that is cut off stops its agent, as another will take over. */
const PATIENCE = 0.75;

/**
 * Keeps an activity's progress on the server, and hears of its cancel. It calls the server itself, because the SDK's
 * heartbeats are held back for up to a minute and do not say when they have arrived.
 */
export class Pulse {
  /** Why the task must stop: the caller's wish, or its move to another worker. */
  ending: "cancel" | "handover" | undefined;

  readonly #stop = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly signal: AbortSignal = this.#stop.signal;
  #heardAt = Date.now();
  #latest: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(
    private readonly context: Context,
    readonly progress: Progress,
  ) {
    const { cancellationSignal, info } = context;
    const stop = (): void => this.#end(context.cancellationDetails?.cancelRequested ? "cancel" : "handover");
    if (cancellationSignal.aborted) stop();
    cancellationSignal.addEventListener("abort", stop);
    const patienceMs = (info.heartbeatTimeoutMs || Number.POSITIVE_INFINITY) * PATIENCE;
    this.#timer = setInterval(() => {
      if (Date.now() - this.#heardAt > patienceMs) this.#end("handover");
      this.beat().catch(() => {});
    }, BEAT_MS);
  }

  /** Resolves once the server has the progress as it is now. */
  beat(): Promise<void> {
    this.#next ??= this.#latest.then(() => {
      this.#next = undefined;
      return this.#send();
    });
    this.#latest = this.#next.catch(() => {});
    return this.#next;
  }

  /** The SDK sends the last progress along with a failure. */
  close(): void {
    clearInterval(this.#timer);
    this.context.heartbeat(structuredClone(this.progress));
  }

  async #send(): Promise<void> {
    const { context } = this;
    const [details, sentAt] = [structuredClone(this.progress), Date.now()];
    // The SDK times out an activity whose heartbeats it does not see.
    context.heartbeat(details);
    try {
      await context.client.activity.heartbeat(context.info.taskToken, details);
    } catch (error) {
      const isCancel = error instanceof ActivityCancelledError;
      if (isCancel || /^Activity(NotFound|Paused|Reset)/.test((error as Error).name))
        this.#end(isCancel ? "cancel" : "handover");
      if (!isCancel)
        throw new SubagentError(
          "crashed",
          `Temporal did not take a heartbeat: ${messageOf(error)}`,
          "Check the server.",
        );
    }
    this.#heardAt = sentAt;
  }

  #end(ending: "cancel" | "handover"): void {
    this.ending ??= ending;
    this.#stop.abort();
  }
}
