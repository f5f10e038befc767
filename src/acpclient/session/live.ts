import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Adapter, Sign, Wire } from "../adapter.js";
import { type Failure, toError } from "../errors.js";
import type { Usage } from "../events.js";
import { withinStartLimit } from "../limits.js";
import { quotaHint } from "../model-failure.js";
import { projectTop } from "../paths.js";
import { CANCELLED } from "../permissions/decide.js";
import { elicit } from "../permissions/elicitation.js";
import { grantsAnyWork, Policy } from "../permissions/policy.js";
import type { CheckedSessionOptions, TurnRequest, TurnSettings } from "../request.js";
import { addUsage, failed, type Result } from "../result.js";
import { oneLine } from "../text.js";
import { instructionBlocks, promptBlocks, recap, retelling } from "../turn/blocks.js";
import { Ledger } from "../turn/ledger.js";
import { Round } from "../turn/round.js";
import type { Outcome } from "../turn/rounds.js";
import { Transcript } from "../turn/transcript.js";
import type { TurnIo } from "../turn/turn.js";
import { resetTimeIn, usageOf } from "../turn/usage.js";
import { abortReason, unlessAborted } from "../waiting.js";
import type { Connection } from "../wire/connection.js";
import type { Receiver } from "../wire/dispatcher.js";
import { asString, asWire } from "../wire/values.js";
import { Configuration } from "./configuration.js";
import { requestSession } from "./request-session.js";

/** How much of a conversation is kept, for an agent that turns out not to resume it. */
const HISTORY_LENGTH = 200_000;

/** The session on one connection: takes all that the agent sends, plays rounds one at a time, and gives results. */
export class LiveSession implements Receiver {
  id = "";
  readonly configuration: Configuration;

  readonly #adapter: Adapter;
  readonly #ledger = new Ledger();
  readonly #signs: ((frame: Wire) => Sign | undefined) | undefined;
  #transcript: Transcript;
  #round: Round | undefined;
  /** From a resume to the next prompt, updates are the session's history. */
  #replaying = false;
  /** A prompt was sent since the last result. */
  #hasPlayed = false;
  #usageSoFar: Usage | undefined;
  #quota: Wire = {};
  /** What the agent does not know, or has dropped from its history, to go before the next prompt. */
  #preface: ContentBlock[] = [];
  #history = "";

  constructor(
    readonly connection: Connection,
    private readonly options: CheckedSessionOptions,
  ) {
    this.#adapter = connection.launched.adapter;
    this.#signs = this.#adapter.signs?.();
    this.#transcript = this.#newTranscript(this.#policyOf(options));
    this.configuration = new Configuration(connection, () => this.open(this.id));
    connection.dispatcher.receiver = this;
  }

  async open(resume: string | undefined): Promise<void> {
    this.#replaying = resume !== undefined;
    await requestSession(this.connection, { ...this.options, resume }, (id, opened) => {
      this.id = id;
      this.configuration.reset(id, opened, this.#replaying);
    });
    const { instructionFiles = [] } = this.connection.launched.launch;
    if (resume === undefined) this.#preface = instructionBlocks(instructionFiles, projectTop(this.options.cwd));
  }

  /** Goes on with the conversation of a process that has ended: by resuming it, or else by retelling it. */
  async carryOn(earlier: LiveSession): Promise<void> {
    this.#history = earlier.#history;
    this.#preface = [...earlier.#preface];
    this.#transcript.takeOver(earlier.#transcript);
    await this.open(earlier.id).catch(async (error) => {
      const isRetold = toError(error).code === "resume_failed" && this.options.resume === undefined;
      if (!isRetold) throw error;
      await this.open(undefined);
      this.#preface.push(...retelling(this.#history));
      if (!this.#history) return;
      const why = `This turn needs a new process, in which ${this.#adapter.name} cannot resume its session`;
      this.connection.outlet.notice(
        `${why}. It was told the earlier prompts and answers, and the session has a new id.`,
      );
    });
  }

  onNotification(method: string, params: Wire, size: number): void {
    if (this.id && (params.sessionId ?? this.id) !== this.id) return;
    const { outlet } = this.connection;
    const isUpdate = method === "session/update";
    const frame = isUpdate ? asWire(params.update) : params;
    this.#readSign(frame);
    if (method === "quota/status_update") this.#quota = params;
    if (!isUpdate) return;
    this.configuration.observe(frame);
    if (frame.sessionUpdate === "notice") outlet.notice([frame.title, frame.description].filter(asString).join(": "));
    else if (!this.#replaying && this.#transcript.add(frame, size)) this.#round?.progress();
  }

  onStderr(stderr: string): void {
    this.#readSign({ stderr });
  }

  onRequest(method: string, params: Wire, withdrawn: AbortSignal): unknown {
    const round = this.#transcript.heard && this.#round;
    if (method === "session/request_permission") {
      const frame = asWire(params.toolCall);
      round?.progress();
      if (round) return round.decider.answer(this.#transcript.addRequestedTool(frame), params, withdrawn);
      this.connection.outlet.notice(`Declined a request that came outside any turn: ${asString(frame.title) ?? ""}`);
      return CANCELLED;
    }
    const requests: Adapter["requests"] = { "elicitation/create": elicit, ...this.#adapter.requests };
    if (!Object.hasOwn(requests, method)) return undefined;
    return requests[method]?.(params, async (question) => round?.decider.ask(question, withdrawn)) ?? {};
  }

  /** Sets the model and the mode, then sends one prompt. Throws if that could not be sent. */
  async playRound(settings: TurnRequest, io: TurnIo): Promise<{ failure?: Failure; answer: string }> {
    const { prompt, attachments = [] } = settings;
    const { connection } = this;
    const transcript = this.#transcript;
    const asked = await promptBlocks(prompt, attachments, asWire(connection.capabilities.promptCapabilities));
    await withinStartLimit(this.options, io.signal, (signal) =>
      unlessAborted(this.configuration.apply(settings), signal),
    );
    if (io.signal.aborted) throw abortReason(io.signal);
    if (transcript.violation) return { failure: transcript.violation, answer: "" };

    transcript.policy = this.#policyOf(settings);
    const round = new Round(connection, this.id, transcript, settings, io);
    const blocks = [...this.#preface.splice(0), ...asked];
    if (!this.#hasPlayed) connection.launched.sandbox?.beforeTurn();
    this.#hasPlayed = true;
    this.#round = round;
    this.#replaying = false;
    const failure = await round.play(blocks);
    this.#round = undefined;

    for (const { title } of failure ? [] : this.#ledger.running) {
      connection.outlet.notice(`The agent ended its turn before "${oneLine(title)}" did, so that work may be cut off.`);
    }
    transcript.closeOpenCalls();
    this.#countUsage(round);
    const { answer } = transcript.messages;
    const end = (text: string): string => text.slice(-HISTORY_LENGTH);
    this.#history = end(`${this.#history}User: ${end(prompt)}\n\nYou: ${end(answer)}\n\n`);
    if (round.heard.cancelled && this.#adapter.forgetsCancelledTurn) {
      this.#preface = recap(blocks, answer);
      const lost = `${this.#adapter.name} may have dropped the cancelled turn from its history`;
      connection.outlet.notice(
        `${lost}. An open session repeats it with the next prompt; after \`resume\`, repeat it yourself.`,
      );
    }
    return { failure, answer };
  }

  /** A check is to judge the files that will stay. A command runs code that the agent may have written. */
  async beforeCheck(isCommand: boolean): Promise<void> {
    await this.#inspectWalls();
    if (isCommand) Object.assign(this.#transcript, { acted: true, ranCommand: true });
  }

  /** Has the sandbox undo what its mounts could not stop in the turn that has just ended. */
  async #inspectWalls(): Promise<void> {
    const { outlet, launched } = this.connection;
    const { acted, ranCommand, violation, changedFiles, policy } = this.#transcript;
    const wereEditsJudged = !violation && !grantsAnyWork(policy.level);
    const isWatched = !acted || (wereEditsJudged && !ranCommand);
    const notices = await launched.sandbox?.afterTurn(isWatched, wereEditsJudged ? [...changedFiles] : []);
    for (const notice of notices ?? []) outlet.notice(notice);
  }

  /** All that has happened since the last result. A change that nobody granted outranks any other ending. */
  async takeResult({ failure, output }: Outcome): Promise<Result> {
    if (this.#hasPlayed) await this.#inspectWalls();
    this.#hasPlayed = false;
    const { messages, stopReason, changedFiles, acted, denials, violation, policy } = this.#transcript;
    const usage = this.#transcript.isUsagePart ? undefined : this.#transcript.usage;
    const { outlet, launched } = this.connection;
    const { sandbox } = launched;
    const { model } = this.configuration;
    this.#transcript = this.#newTranscript(policy);
    const known = Object.entries({ output, model, stopReason, usage }).filter(([, value]) => value !== undefined);
    const result = {
      status: "success",
      ...messages.result,
      ...Object.fromEntries(known),
      ...{ agent: this.#adapter.name, sessionId: this.id, changedFiles: [...changedFiles], acted, denials },
      sandbox: sandbox?.kind ?? "none",
    } as Result;
    const error = violation ?? (failure && this.#withResetTime(sandbox?.explainFailure(failure, "", false) ?? failure));
    return outlet.result(error ? failed(result, error) : result);
  }

  #readSign(frame: Wire): void {
    const sign = this.#signs?.(frame);
    if (!sign) return;
    this.connection.outlet.notice(sign.notice);
    this.#transcript.addSign(sign);
  }

  #newTranscript(policy: Policy): Transcript {
    return new Transcript(this.connection.launched, this.connection.outlet, this.#ledger, policy);
  }

  #policyOf({ allow }: TurnSettings): Policy {
    return new Policy(allow, this.options.cwd, this.connection.launched.protectedPaths);
  }

  #countUsage({ reply, heard }: Round): void {
    const counted = heard.usage ?? usageOf(reply);
    const { agentInfo: agent } = this.connection;
    const { contextUsed } = heard;
    const mayBePart = counted && !heard.usage && heard.usedTools;
    if (mayBePart && this.#adapter.countsLastCall?.({ usage: counted, agent, contextUsed })) {
      this.#transcript.isUsagePart = true;
    }
    const spent = counted && this.#adapter.cumulativeUsage ? addUsage(counted, this.#usageSoFar, -1) : counted;
    this.#usageSoFar = counted ?? this.#usageSoFar;
    if (spent && spent.totalTokens > 0) this.#transcript.usage = addUsage(this.#transcript.usage, spent);
  }

  #withResetTime(failure: Failure): Failure {
    const resetAt = failure.code === "quota" && !failure.resetAt && resetTimeIn(this.#quota);
    return resetAt ? { ...failure, resetAt, hint: quotaHint(resetAt) } : failure;
  }
}
