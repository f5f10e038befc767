import { setTimeout as sleep } from "node:timers/promises";
import type { ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Wire } from "../acpclient/adapter.js";
import type { Failure } from "../acpclient/errors.js";
import type { Usage } from "../acpclient/events.js";
import { addUsage } from "../acpclient/result.js";
import { abortReason, onAbort, unlessAborted } from "../acpclient/waiting.js";
import { asString } from "../acpclient/wire/values.js";
import type { AgyProcess, Listener } from "./agy-process.js";
import { Answer } from "./answer.js";
import type { Client } from "./client.js";
import { judgeResult } from "./ending.js";
import { deny, type HookCall, type Verdict } from "./hooks/channel.js";
import { APPROVAL_MS } from "./limits.js";
import type { Step } from "./steps.js";
import { ToolCalls } from "./tools/calls.js";
import { rule, type Scope } from "./tools/gate.js";
import type { Entry, Transcript } from "./transcript.js";

/** stderr explains a bad ending, and may trail the result. */
const STDERR_LAG_MS = 100;

interface TurnContext {
  client: Client;
  scope: Scope;
  transcriptOf(conversation: string): Transcript;
  /** Called once agy has taken the prompt, and so has a conversation worth resuming. */
  onAccepted(conversation: string): void;
}

/** One prompt: turns agy's steps, hooks and transcript into ACP updates. */
export class Turn implements Listener {
  usage: Usage | undefined;
  readonly #answer: Answer;
  readonly #calls: ToolCalls;
  readonly #transcripts = new Map<string, Transcript>();
  readonly #over = new AbortController();
  #end: (reason: Failure | undefined) => void = () => {};
  #firstStep: number | undefined;
  #answered = false;
  #hasErrorStep = false;
  #hasResult = false;

  constructor(
    private readonly agy: AgyProcess,
    private readonly context: TurnContext,
  ) {
    this.#answer = new Answer((text) => context.client.say("agent_message_chunk", text));
    this.#calls = new ToolCalls(context.client, context.scope);
    const earlier = agy.conversation ?? agy.options.conversation;
    if (earlier) this.#transcripts.set(earlier, context.transcriptOf(earlier).skipToEnd());
  }

  /** Resolves with the failure, if any. After one, agy and its commands are gone. */
  async run(prompt: string, signal: AbortSignal): Promise<Failure | undefined> {
    const ended = new Promise<Failure | undefined>((resolve) => {
      this.#end = resolve;
    });
    this.agy.send(prompt, this);
    const unsubscribe = onAbort(signal, () => this.fail(abortReason(signal)));
    const reason = await ended;
    unsubscribe();
    this.#over.abort();
    if (reason) await this.agy.stop("busy");
    this.agy.listener = undefined;
    for (const conversation of this.#transcripts.keys()) this.#readTranscript(conversation);
    this.#answer.release();
    this.#calls.closeAll(this.agy.conversation, reason === undefined);
    return reason;
  }

  step(step: Step): void {
    const conversation = this.agy.conversation as string;
    if (this.#firstStep === undefined) {
      this.#firstStep = step.index;
      this.context.onAccepted(conversation);
    }
    const finished = step.state !== "ACTIVE";
    if (finished) this.usage = addUsage(this.usage, step.usage);
    if (step.type === "error_message") this.#hasErrorStep = true;
    if (step.type === "agent_response") {
      this.#answered = step.state === "DONE";
      // Before the last delta, so that a short answer follows its thought.
      const entries = finished ? this.#readTranscript(conversation) : [];
      this.#answer.add(step.index, step.text);
      this.#mend(entries);
    } else if (step.tool || this.#calls.has(conversation, step.index)) {
      if (!finished || !this.#calls.has(conversation, step.index)) this.#answered = false;
      this.#calls.announce(conversation, step, () => this.#beforeTool(conversation));
      // A command that we are killing may still be shown as done.
      if (!finished || (this.#over.signal.aborted && step.tool?.name === "run_command")) return;
      this.#readTranscript(conversation);
      this.#calls.finish(conversation, step);
    }
  }

  async result(result: Wire): Promise<void> {
    this.#hasResult = true;
    if (result.status !== "SUCCESS" || !this.#answered) await sleep(STDERR_LAG_MS);
    if (this.#over.signal.aborted) return;
    if (result.status === "SUCCESS" || this.#answered) this.#answer.mendTurn(asString(result.response) ?? "");
    const { failure, warning } = judgeResult(result, {
      answered: this.#answered,
      hasText: !this.#answer.isEmpty,
      hasTools: this.#calls.count > 0,
      hasErrorStep: this.#hasErrorStep,
      stderr: this.agy.stderr,
    });
    if (warning) this.context.client.warn(warning);
    this.#end(failure);
  }

  fail(reason: Failure): void {
    // agy may exit after its result, which says more than the exit does.
    if (!this.#hasResult || reason.code !== "crashed") this.#end(reason);
  }

  /** Answers a hook. Whatever goes wrong, by a throw too, the call is denied. */
  async decide(hook: HookCall): Promise<Verdict> {
    const { agy } = this;
    await unlessAborted(agy.started, this.#over.signal);
    const isOwn = hook.conversation === agy.conversation;
    if (isOwn) await agy.catchUp(hook.step);
    if (agy.failure || this.#over.signal.aborted) return deny("The turn has ended.");
    this.#beforeTool(hook.conversation);

    const ruling = rule(hook, this.context.scope);
    const call = this.#calls.describe(hook.conversation, hook.step, ruling.use);
    const refusal = ruling.refusal ?? (ruling.needsApproval ? await this.#ask(call.request()) : undefined);
    if (refusal || this.#over.signal.aborted || call.state === "ended") {
      const reason = refusal ?? "The approval came too late.";
      call.refuse(reason);
      return deny(reason);
    }
    call.start();
    if (isOwn) agy.allow(hook.step);
    return { decision: "allow", overwrite: ruling.overwrite };
  }

  /** Resolves with the reason for a refusal, or with nothing when the client grants the call. */
  async #ask(request: ToolCallUpdate): Promise<string | undefined> {
    const wanted = new AbortController();
    const abort = (): void => wanted.abort();
    const timer = setTimeout(abort, APPROVAL_MS);
    const unsubscribe = onAbort(this.#over.signal, abort);
    try {
      if (await this.context.client.approves(request, wanted.signal)) return undefined;
      return "The user did not allow this call. Do not try to reach the same end another way.";
    } catch {
      return "The call was not approved: no answer came from the user.";
    } finally {
      clearTimeout(timer);
      unsubscribe();
    }
  }

  /** What led to a tool call goes out before it. */
  #beforeTool(conversation: string): void {
    this.#mend(this.#readTranscript(conversation));
    if (conversation === this.agy.conversation) this.#answer.release();
  }

  #mend(entries: Entry[]): void {
    for (const entry of entries) if (entry.type === "response") this.#answer.mendStep(entry.step, entry.text);
  }

  /** Passes on new thoughts and tool results. Returns the new responses of this turn's own conversation. */
  #readTranscript(conversation: string): Entry[] {
    const transcript = this.#transcripts.get(conversation) ?? this.context.transcriptOf(conversation);
    this.#transcripts.set(conversation, transcript);
    const isOwn = conversation === this.agy.conversation;
    const responses: Entry[] = [];
    transcript.read((entry) => {
      if (entry.type === "tool") this.#calls.record(conversation, entry, isOwn);
      if (entry.type !== "response" || !isOwn || entry.step < (this.#firstStep ?? Number.POSITIVE_INFINITY)) return;
      this.context.client.say("agent_thought_chunk", entry.thought);
      responses.push(entry);
    });
    return responses;
  }
}
