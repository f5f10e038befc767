import { setTimeout as sleep } from "node:timers/promises";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Wire } from "../adapter.js";
import { type Failure, failure, toFailure } from "../errors.js";
import type { ToolCall } from "../events.js";
import { LIMITS } from "../limits.js";
import { Gate } from "../permissions/decide.js";
import type { TurnSettings } from "../request.js";
import { endingOf, type Result } from "../result.js";
import { formatDuration, oneLine } from "../text.js";
import { abortReason, onAbort, settlesWithin } from "../waiting.js";
import type { Connection } from "../wire/connection.js";
import { ReplyError } from "../wire/replies.js";
import { asString, asWire } from "../wire/values.js";
import { SilenceWatch } from "./silence.js";
import { Transcript } from "./transcript.js";
import type { TurnIo } from "./turn.js";
import { failureOfEnding, isBlank, usageOf } from "./verdict.js";

/** Updates that trail the reply are awaited in steps of this length, for as long as they keep coming. */
const LATE_STEP_MS = 300;
const LATE_STEPS = 10;
/** An empty turn would fail anyway, so it can afford a longer silence. */
const EMPTY_STEPS = 4;
/** An agent that has stated an error and then says nothing for this long is not going to reply. */
const SILENT_AFTER_ERROR_MS = 10_000;

export type Outcome = Omit<Result, "agent" | "sessionId" | "model" | "stderr" | "durationMs">;

/** One `session/prompt`, from sending it to its outcome. */
export class Exchange {
  readonly gate: Gate;
  readonly transcript: Transcript;

  readonly #silence: SilenceWatch;
  readonly #stopping = new AbortController();
  readonly #idleMs: number;
  readonly #toolMs: number;
  /** The first reason that we had to stop the turn. It outranks whatever the agent says afterwards. */
  #stoppedFor: Failure | undefined;
  #reply: Promise<unknown> | undefined;
  #updates = 0;
  #textCheckedAt = 0;

  constructor(
    private readonly connection: Connection,
    private readonly session: { id: string; cwd: string },
    private readonly settings: TurnSettings,
    private readonly io: TurnIo,
  ) {
    const { agent, redactor } = connection;
    this.#idleMs = settings.idleTimeoutMs ?? LIMITS.idleTimeoutMs;
    this.#toolMs = settings.toolTimeoutMs ?? this.#idleMs * LIMITS.toolTimeoutFactor;
    this.#silence = new SilenceWatch(Math.min(this.#idleMs, this.#toolMs), (ms) => this.#onSilence(ms));
    this.transcript = new Transcript(agent.adapter, redactor, io.events, (call) => this.#stop(this.gate.settle(call)));
    this.gate = new Gate({
      agent,
      cwd: session.cwd,
      settings,
      signal: this.#stopping.signal,
      emit: (event) => this.transcript.emit(event),
      whileDeciding: (decision) => {
        this.#silence.hold(true);
        return decision.finally(() => this.#silence.hold(false));
      },
    });
  }

  update(update: Wire, size: number): void {
    if (!this.transcript.add(update, size)) return;
    this.#updates++;
    this.#silence.progress();
  }

  answerPermission(params: Wire): Promise<Wire> {
    this.#silence.progress();
    return this.gate.answer(this.transcript.addRequestedTool(asWire(params.toolCall)), params);
  }

  /** Never rejects. A prompt is sent once and never again, as it may have acted. */
  async run(prompt: ContentBlock[]): Promise<Outcome> {
    const { connection, io, transcript, gate } = this;
    const request = connection.request("session/prompt", { sessionId: this.session.id, prompt });
    this.#reply = request;
    io.events.onPressure = (paused) => {
      connection.setPaused(paused);
      this.#silence.hold(paused);
    };
    const unsubscribe = onAbort(io.signal, () => this.#stop(toFailure(abortReason(io.signal))));

    let reply: Wire | undefined;
    let reason: Failure | undefined;
    try {
      reply = await request.finally(() => this.#onReply(unsubscribe));
      await this.#awaitLateUpdates();
      transcript.flush();
      reason = this.#stoppedFor ?? this.#failureInText(reply) ?? this.#failureOfEnding(reply);
    } catch (error) {
      transcript.flush();
      reason = this.#stoppedFor ?? this.#failureBehind(error);
      if (error instanceof ReplyError) reply = { usage: asWire(error.reply.data).usage };
    }
    transcript.closeOpenTools();
    io.events.onPressure = undefined;
    connection.setPaused(false);

    const stopReason = asString(reply?.stopReason);
    const usage = reply && usageOf(reply);
    return {
      ...endingOf(reason && connection.redactor.value(reason, "log")),
      text: transcript.text,
      answer: transcript.answer,
      ...connection.redactor.value({
        ...(stopReason && { stopReason }),
        ...(usage && { usage }),
        changedFiles: [...gate.changedFiles],
        acted: gate.acted,
        denials: [...gate.denials],
      }),
    };
  }

  #onReply(unsubscribe: () => void): void {
    unsubscribe();
    this.#reply = undefined;
    this.#silence.stop();
    this.#stopping.abort();
  }

  /** Cancels the prompt, and kills an agent that does not reply to that in time. */
  #stop(reason: Failure | undefined): void {
    if (!reason) return;
    // A change that nobody granted must be heard of, even in a turn that was being stopped anyway.
    if (!this.#stoppedFor || (reason.code === "policy_violation" && this.#stoppedFor.code !== reason.code)) {
      this.#stoppedFor = reason;
    }
    if (!this.#reply || this.#stopping.signal.aborted) return;
    this.transcript.cancelled = true;
    this.io.events.stopPushingBack();
    this.connection.notify("session/cancel", { sessionId: this.session.id });
    this.#stopping.abort();
    void settlesWithin(this.#reply, this.settings.cancelTimeoutMs ?? LIMITS.cancelTimeoutMs).then((replied) => {
      const message = "The agent ignored a cancel and was killed.";
      if (!replied) void this.connection.abort(failure("closed", message, "Open a new session with `resume`."));
    });
  }

  #onSilence(ms: number): void {
    const openTool = this.#runningTool();
    const limit = openTool ? this.#toolMs : this.#idleMs;
    if (!openTool && ms >= Math.min(limit, SILENT_AFTER_ERROR_MS) && this.#textCheckedAt !== this.#updates) {
      this.#textCheckedAt = this.#updates;
      this.#stop(this.#failureInText(undefined));
    }
    if (ms < limit) return;
    const [what, option] = openTool
      ? [`The tool "${oneLine(openTool.title)}"`, "`toolTimeoutMs` (--tool-timeout)"]
      : ["The agent", "`idleTimeoutMs` (--idle-timeout)"];
    const hint = `Raise ${option}, or go on from where it stopped with \`resume\` (--resume).`;
    this.#stop(failure("timeout", `${what} showed no progress for ${formatDuration(limit)}.`, hint));
  }

  /** Refused calls do not count, as some agents never close them. */
  #runningTool(): ToolCall | undefined {
    return this.transcript.tools.open.find(({ id }) => !this.gate.wasRefused(id));
  }

  // Only a turn that looks unfinished waits, so a healthy one pays nothing.
  async #awaitLateUpdates(): Promise<void> {
    const { transcript, io } = this;
    const isEmpty = (): boolean => transcript.lastToolId === undefined && isBlank(transcript.text);
    if (!this.#runningTool() && !isEmpty()) return;
    for (let step = 0, seen = -1; step < LATE_STEPS; step++) {
      if (io.signal.aborted && isEmpty()) this.#stop(toFailure(abortReason(io.signal)));
      const isQuiet = seen === this.#updates && (step >= EMPTY_STEPS || !isEmpty());
      if (isQuiet || this.#stoppedFor || io.signal.aborted || !this.connection.alive) return;
      seen = this.#updates;
      await sleep(LATE_STEP_MS);
    }
  }

  #failureInText(reply: Wire | undefined): Failure | undefined {
    const { answer, lastChunk, sessionMeta } = this.transcript;
    const usage = reply && usageOf(reply);
    try {
      return this.connection.agent.adapter.failureInText?.({ answer, lastChunk, sessionMeta, reply, usage });
    } catch (error) {
      return toFailure(error);
    }
  }

  // A bare error reply often follows text that gives the real cause.
  #failureBehind(error: unknown): Failure {
    const isVague = error instanceof ReplyError && error.code === "agent_error";
    return (isVague ? this.#failureInText(undefined) : undefined) ?? toFailure(error);
  }

  #failureOfEnding(reply: Wire): Failure | undefined {
    const { text, answer, lastToolId } = this.transcript;
    return failureOfEnding({
      stopReason: asString(reply.stopReason),
      text,
      answer,
      usedTools: lastToolId !== undefined,
      lastDenial: this.gate.denials.at(-1),
      lastToolWasRefused: lastToolId !== undefined && this.gate.wasRefused(lastToolId),
    });
  }
}
