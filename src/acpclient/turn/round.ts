import { AsyncResource } from "node:async_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { ContentBlock } from "@agentclientprotocol/sdk/unstable";
import type { Wire } from "../adapter.js";
import { type Failure, failure, SubagentError, toFailure } from "../errors.js";
import { LIMITS, toolTimeoutOf } from "../limits.js";
import { Decider } from "../permissions/decide.js";
import type { CallbackContext, TurnSettings } from "../request.js";
import { formatDuration, isBlank, oneLine } from "../text.js";
import { abortReason, onAbort, settlesWithin, whileAwake } from "../waiting.js";
import type { Connection } from "../wire/connection.js";
import { ReplyError } from "../wire/replies.js";
import { asString, asWire } from "../wire/values.js";
import { textBlock } from "./blocks.js";
import type { Entry } from "./ledger.js";
import type { Heard, Transcript } from "./transcript.js";
import type { TurnIo } from "./turn.js";
import { usageOf } from "./usage.js";
import { failureOfEnding } from "./verdict.js";

/** Updates that trail the reply are awaited in steps of this length, for as long as they keep coming. */
const LATE_STEP_MS = 300;
const LATE_STEPS = 10;
/** An empty round would fail anyway, so it can afford a longer silence. */
const EMPTY_STEPS = 4;
/** An agent that has stated an error and then says nothing for this long is not going to reply. */
const SILENT_AFTER_ERROR_MS = 10_000;
/** An agent that is still waiting for a permission puts a steer off, so an answer just given gets a head start. */
const ANSWER_FIRST_MS = 25;
const STEER_REPLY_MS = 30_000;
/** The reason to cancel a round for a steer, which is no failure of the turn. */
const STEERED = failure("cancelled", "The round was stopped for a steer.", "");

/** One `session/prompt`, from sending it to its verdict. */
export class Round {
  readonly decider: Decider;
  readonly heard: Heard = { cancelled: false, lastChunk: "" };
  /** The agent's reply, or the data of its error. */
  reply: Wire = {};

  /** Aborts with the reply, or with our cancel. */
  readonly #ending = new AbortController();
  /** The first reason that we had to stop. It outranks whatever the agent says afterwards. */
  #stoppedFor: Failure | undefined;
  #request!: Promise<Wire>;
  /** Carries the caller's own context, such as its trace, to the host's tools. */
  readonly #scope = new AsyncResource("Round");
  #updates = 0;
  #quiet = { since: -1, ms: 0, textChecked: false };

  constructor(
    private readonly connection: Connection,
    private readonly sessionId: string,
    private readonly transcript: Transcript,
    private readonly settings: TurnSettings,
    private readonly io: TurnIo,
  ) {
    this.decider = new Decider(connection.launched.adapter, settings, transcript, this.#ending.signal);
  }

  /** The agent has shown that it is at work. */
  progress(): void {
    this.#updates++;
    this.#stop(this.transcript.violation ?? this.transcript.overspent);
  }

  /** The agent has asked for permission. Until it has the answer no tool runs, so a cancel for a steer loses nothing. */
  onRequest({ call }: Entry): void {
    this.progress();
    if (!this.io.steering.isWaiting || !this.connection.launched.adapter.keepsCancelledWork) return;
    if (this.transcript.ledger.running.every(({ id }) => id === call.id)) this.#stop(STEERED);
  }

  /** Runs one of the host's tools. */
  async attend(run: (context: CallbackContext) => unknown, withdrawn: AbortSignal): Promise<unknown> {
    this.transcript.acted = true;
    return this.#scope.runInAsyncScope(() => this.decider.attend(run, withdrawn));
  }

  /** Resolves with the failure, if any. A prompt is sent once and never again, as it may have acted. */
  async play(prompt: ContentBlock[]): Promise<Failure | undefined> {
    const { steering } = this.io;
    if (this.connection.canSteer) steering.inject = (text) => this.#inject(text);
    const reason = await this.#play(prompt);
    steering.inject = undefined;
    return reason === STEERED ? undefined : reason;
  }

  /** An agent that has just gone idle hands the text back. One that gives no reply may hear it twice. */
  async #inject(text: string): Promise<boolean> {
    const { connection, sessionId, io } = this;
    await sleep(ANSWER_FIRST_MS);
    if (this.#ending.signal.aborted) return false;
    const params = { sessionId, prompt: [textBlock(text)], _meta: { steering: { idleBehavior: "promptRequired" } } };
    const reply = connection.request("_session/steering", params).catch((): Wire => ({}));
    return (
      (await io.events.unpausedFor(settlesWithin(reply, STEER_REPLY_MS))) &&
      /^(injected|startedNewTurn)$/.test(String((await reply).outcome))
    );
  }

  async #play(prompt: ContentBlock[]): Promise<Failure | undefined> {
    const { connection, transcript, settings, io } = this;
    const idleMs = settings.idleTimeoutMs ?? LIMITS.idleTimeoutMs;
    const toolMs = toolTimeoutOf(settings);
    transcript.messages.startRound();
    transcript.heard = this.heard;
    this.#request = connection.request("session/prompt", { sessionId: this.sessionId, prompt }, (result) => {
      this.#ending.abort();
      // Only a round that looks unfinished goes on listening, so a healthy one pays nothing.
      if (!result || !(this.#isEmpty() || transcript.ledger.running.length > 0)) transcript.heard = undefined;
    });
    const stopClock = whileAwake(Math.min(idleMs, toolMs), (ms) => this.#onTime(ms, idleMs, toolMs));
    const unsubscribe = onAbort(io.signal, () => this.#stop(toFailure(abortReason(io.signal))));
    try {
      this.reply = await this.#request.finally(stopClock).finally(unsubscribe);
      if (transcript.heard) await this.#awaitLateUpdates();
      transcript.stopReason = asString(this.reply.stopReason);
      return this.#stoppedFor ?? this.#failureInText(this.reply) ?? this.#failureOfEnding();
    } catch (error) {
      if (error instanceof ReplyError) this.reply = asWire(error.reply.data);
      // A bare error reply often follows text that gives the real cause.
      const isVague = error instanceof ReplyError && error.code === "agent_error";
      return this.#stoppedFor ?? (isVague ? this.#failureInText(this.reply) : undefined) ?? toFailure(error);
    } finally {
      transcript.heard = undefined;
      transcript.flushed();
    }
  }

  /** Cancels the prompt, and kills an agent that does not reply to that in time. */
  #stop(reason: Failure | undefined): void {
    this.#stoppedFor ??= reason;
    if (!reason || this.#ending.signal.aborted) return;
    this.heard.cancelled = true;
    this.io.events.stopPushingBack();
    this.connection.dispatcher.notify("session/cancel", { sessionId: this.sessionId });
    this.#ending.abort();
    void settlesWithin(this.#request, this.settings.cancelTimeoutMs ?? LIMITS.cancelTimeoutMs).then((replied) => {
      const message = "The agent ignored a cancel and was killed.";
      if (!replied) this.connection.abort(new SubagentError("closed", message, "Open a new session with `resume`."));
    });
  }

  #onTime(passed: number, idleMs: number, toolMs: number): void {
    // Silence is not the agent's doing while the caller decides or its reader is behind.
    if (this.#quiet.since !== this.#updates || this.decider.waiting > 0 || this.io.events.paused) {
      this.#quiet = { since: this.#updates, ms: 0, textChecked: false };
      return;
    }
    this.#quiet.ms += passed;
    const [tool] = this.transcript.ledger.running;
    const limit = tool ? toolMs : idleMs;
    if (!tool && !this.#quiet.textChecked && this.#quiet.ms >= Math.min(limit, SILENT_AFTER_ERROR_MS)) {
      this.#quiet.textChecked = true;
      this.#stop(this.#failureInText(undefined));
    }
    if (this.#quiet.ms < limit) return;
    const message = `${tool ? `The tool "${oneLine(tool.title)}"` : "The agent"} showed no progress for ${formatDuration(limit)}.`;
    const hint = `Raise \`${tool ? "toolTimeoutMs" : "idleTimeoutMs"}\`, or go on from where it stopped with \`resume\`.`;
    this.#stop(failure("timeout", message, hint));
  }

  #isEmpty(): boolean {
    return !this.heard.lastWork && isBlank(this.heard.lastChunk) && isBlank(this.transcript.messages.answer);
  }

  async #awaitLateUpdates(): Promise<void> {
    const { signal } = this.io;
    for (let step = 0, seen = -1; step < LATE_STEPS; step++) {
      if (signal.aborted && this.#isEmpty()) this.#stop(toFailure(abortReason(signal)));
      const isQuiet = seen === this.#updates && (step >= EMPTY_STEPS || !this.#isEmpty());
      if (isQuiet || this.#stoppedFor || signal.aborted || !this.connection.alive) return;
      seen = this.#updates;
      await sleep(LATE_STEP_MS);
    }
  }

  #failureInText(reply: Wire | undefined): Failure | undefined {
    const { lastChunk, sessionMeta } = this.heard;
    const answer = (this.#ending.signal.aborted ? this.transcript.flushed() : this.transcript.messages).open;
    const usage = reply && usageOf(reply);
    try {
      return this.connection.launched.adapter.failureInText?.({ answer, lastChunk, sessionMeta, reply, usage });
    } catch (error) {
      return toFailure(error);
    }
  }

  #failureOfEnding(): Failure | undefined {
    const { stopReason } = this.reply;
    if (stopReason === "end_turn" && this.heard.failure) return this.heard.failure;
    const { messages, denials } = this.transcript;
    const endsInRefusal = Boolean(this.heard.lastWork?.refused) && isBlank(messages.open);
    return failureOfEnding({ stopReason, isEmpty: this.#isEmpty(), lastDenial: denials.at(-1), endsInRefusal });
  }
}
