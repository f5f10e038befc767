import type { ContentBlock } from "@agentclientprotocol/sdk/unstable";
import type { Adapter, Sign, Wire } from "../adapter.js";
import { type Failure, messageOf, SubagentError, toError } from "../errors.js";
import { withinStartLimit } from "../limits.js";
import { projectTop } from "../paths.js";
import { CANCELLED } from "../permissions/decide.js";
import { elicit } from "../permissions/elicitation.js";
import { grantsAnyWork, Policy, rulesOf } from "../permissions/policy.js";
import { type CheckedSessionOptions, TOOL_SERVER, type TurnRequest, type TurnSettings } from "../request.js";
import { failed, type Result } from "../result.js";
import { oneLine } from "../text.js";
import { instructionBlocks, promptBlocks, recap, retelling, roleBlock } from "../turn/blocks.js";
import type { Meter } from "../turn/budget.js";
import { Ledger } from "../turn/ledger.js";
import { Round } from "../turn/round.js";
import type { Outcome } from "../turn/rounds.js";
import { Spending } from "../turn/spending.js";
import { Transcript } from "../turn/transcript.js";
import type { TurnIo } from "../turn/turn.js";
import { modelOf } from "../turn/usage.js";
import { abortReason, unlessAborted } from "../waiting.js";
import type { Connection } from "../wire/connection.js";
import type { Receiver } from "../wire/dispatcher.js";
import { asString, asWire } from "../wire/values.js";
import { Books } from "./books.js";
import { Configuration } from "./configuration.js";
import { RecordKeeper } from "./record.js";
import { requestSession } from "./request-session.js";

/** How much of a conversation is kept, for an agent that turns out not to resume it. */
const HISTORY_LENGTH = 200_000;

/** The session on one connection: takes all that the agent sends, plays rounds one at a time, and gives results. */
export class LiveSession implements Receiver {
  id = "";
  readonly configuration: Configuration;

  readonly #adapter: Adapter;
  readonly #ledger = new Ledger();
  readonly #books: Books;
  readonly #record: RecordKeeper;
  readonly #signs: ((frame: Wire) => Sign | undefined) | undefined;
  #transcript: Transcript;
  #round: Round | undefined;
  /** From a resume to the next prompt, updates are the session's history. */
  #replaying = false;
  /** A prompt was sent since the last result. */
  #hasPlayed = false;
  /** What the agent does not know, or has dropped from its history, to go before the next prompt. */
  #preface: ContentBlock[] = [];
  #history = "";
  #instructions: string | undefined;
  /** The instructions, until a prompt with them has been answered: some agents forget one that fails. */
  #role: ContentBlock[] = [];

  constructor(
    readonly connection: Connection,
    private readonly options: CheckedSessionOptions,
  ) {
    this.#adapter = connection.launched.adapter;
    this.#books = new Books(connection);
    this.#record = new RecordKeeper(connection.launched.site.env, this.#adapter.name);
    this.#signs = this.#adapter.signs?.();
    this.#transcript = this.#newTranscript(this.#policyOf(options), 0);
    this.#instructions = options.instructions;
    if (options.toolHost) {
      options.toolHost.attend = async (run, withdrawn) => {
        if (!this.#round) throw new Error("No turn is under way.");
        return this.#round.attend(run, withdrawn);
      };
    }
    this.configuration = new Configuration(connection, () => this.open(this.id));
    connection.dispatcher.receiver = this;
  }

  async open(resume: string | undefined): Promise<void> {
    const { connection, options } = this;
    const { spending } = this.#transcript;
    this.#replaying = resume !== undefined;
    const stored = this.#record.read(resume);
    this.#instructions ??= stored.instructions;
    spending.costBefore = spending.sessionCost = resume === undefined ? 0 : stored.costUsd;
    const instructions = this.#instructions;
    await requestSession(
      connection,
      { ...options, resume },
      { instructions, costLeft: options.costLeft },
      (id, opened) => {
        this.id = id;
        this.configuration.reset(id, opened, this.#replaying);
      },
    );
    const { instructionFiles = [] } = connection.launched.launch;
    if (resume === undefined) this.#preface = instructionBlocks(instructionFiles, projectTop(options.cwd));
    const { capabilities } = connection;
    const isTold =
      asWire(capabilities.sessionCapabilities).systemPrompt || this.#adapter.takesInstructions?.(capabilities);
    this.#role = instructions && !isTold ? [roleBlock(instructions)] : [];
  }

  /** Holds the next turn to a budget. */
  meterWith(meter: Meter | undefined): void {
    const transcript = this.#transcript;
    transcript.meter = meter;
    if (meter?.has("costUsd") && transcript.spending.costBefore === undefined) {
      throw SubagentError.from(meter.unkept("costUsd", "what this session had cost before it was resumed"));
    }
  }

  /** Goes on with the conversation of a process that has ended: by resuming it, or else by retelling it. */
  async carryOn(earlier: LiveSession): Promise<void> {
    this.#history = earlier.#history;
    this.#preface = [...earlier.#preface];
    this.#instructions = earlier.#instructions;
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
    if (method === "quota/status_update") this.#books.quota = params;
    if (!isUpdate) return;
    this.configuration.observe(frame);
    if (frame.sessionUpdate === "notice") outlet.notice([frame.title, frame.description].filter(asString).join(": "));
    else if (this.#replaying && frame.sessionUpdate === "usage_update") this.#transcript.spending.startFrom(frame.cost);
    else if (!this.#replaying && this.#transcript.add(frame, size)) this.#round?.progress();
  }

  onStderr(stderr: string): void {
    this.#readSign({ stderr });
  }

  onRequest(method: string, params: Wire, withdrawn: AbortSignal): unknown {
    const round = this.#transcript.heard && this.#round;
    if (method === "session/request_permission") {
      const frame = asWire(params.toolCall);
      if (round) {
        const entry = this.#transcript.addRequestedTool(frame);
        round.onRequest(entry);
        return round.decider.answer(entry, params, withdrawn);
      }
      this.connection.outlet.notice(`Declined a request that came outside any turn: ${asString(frame.title) ?? ""}`);
      return CANCELLED;
    }
    if (method === "mcp/message") {
      return this.options.toolHost?.answer(params, withdrawn, (told) =>
        this.connection.dispatcher.notify(method, told),
      );
    }
    const requests: Adapter["requests"] = { "elicitation/create": elicit, ...this.#adapter.requests };
    if (!Object.hasOwn(requests, method)) return undefined;
    return requests[method]?.(params, async (question) => round?.decider.ask(question, withdrawn)) ?? {};
  }

  /** Sets the model and the mode, then sends one prompt. Throws if that could not be sent. */
  async playRound(
    settings: TurnRequest,
    io: TurnIo,
  ): Promise<{ failure?: Failure; answer: string; wasStopped?: boolean }> {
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
    transcript.trail = io.trail;
    const round = new Round(connection, this.id, transcript, settings, io);
    const blocks = [...this.#preface.splice(0), ...asked];
    if (!this.#hasPlayed) connection.launched.sandbox?.beforeTurn();
    this.#hasPlayed = true;
    this.#round = round;
    this.#replaying = false;
    this.#remember();
    const ending = await round.play([...this.#role, ...blocks]);
    if (!ending) this.#role = [];
    this.#round = undefined;

    for (const { title } of ending || round.heard.cancelled ? [] : this.#ledger.running) {
      connection.outlet.notice(`The agent ended its turn before "${oneLine(title)}" did, so that work may be cut off.`);
    }
    transcript.closeOpenCalls();
    transcript.model ??= modelOf(round.reply);
    const failure = this.#books.closeRound(round, transcript, ending);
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
    return { failure, answer, wasStopped: round.heard.cancelled };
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
    if (this.#hasPlayed) this.#remember();
    this.#hasPlayed = false;
    const { messages, stopReason, changedFiles, acted, denials, violation, policy } = this.#transcript;
    const { spending, model = this.configuration.model } = this.#transcript;
    const { usage } = spending;
    const { outlet, launched } = this.connection;
    const { sandbox } = launched;
    this.#transcript = this.#newTranscript(policy, spending.sessionCost);
    const known = Object.entries({ output, model, stopReason, usage }).filter(([, value]) => value !== undefined);
    const result = {
      status: "success",
      ...messages.result,
      ...Object.fromEntries(known),
      ...{ agent: this.#adapter.name, sessionId: this.id, changedFiles: [...changedFiles], acted, denials },
      sandbox: sandbox?.kind ?? "none",
    } as Result;
    const error =
      violation ?? (failure && this.#books.withResetTime(sandbox?.explainFailure(failure, "", false) ?? failure));
    return outlet.result(error ? failed(result, error) : result);
  }

  #readSign(frame: Wire): void {
    const sign = this.#signs?.(frame);
    if (!sign) return;
    this.connection.outlet.notice(sign.notice);
    this.#transcript.addSign(sign);
  }

  #newTranscript(policy: Policy, costBefore: number | undefined): Transcript {
    const { launched, outlet } = this.connection;
    return new Transcript(launched, outlet, this.#ledger, policy, new Spending(costBefore));
  }

  #policyOf({ allow }: TurnSettings): Policy {
    const rules = rulesOf(allow);
    const ownTools = this.options.hostTools?.map(({ name }) => `${TOOL_SERVER}/${name}`) ?? [];
    const mcpTools = [...(rules.mcpTools ?? []), ...ownTools];
    return new Policy({ ...rules, mcpTools }, this.options.cwd, this.connection.launched.protectedPaths);
  }

  #remember(): void {
    const costUsd = this.#transcript.spending.sessionCost || undefined;
    try {
      this.#record.write(this.id, { instructions: this.#instructions, costUsd, worktreeId: this.options.place?.id });
    } catch (error) {
      this.connection.outlet.notice(`A resume will not know this session's instructions and cost: ${messageOf(error)}`);
    }
  }
}
