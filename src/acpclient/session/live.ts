import type { Wire } from "../adapter.js";
import type { CheckedSessionOptions } from "../check-request.js";
import { toFailure } from "../errors.js";
import type { Usage } from "../events.js";
import { LIMITS, withinStartLimit } from "../limits.js";
import { CANCELLED } from "../permissions/decide.js";
import type { Attachment, TurnRequest } from "../request.js";
import { addUsage, type Result, unstartedResult } from "../result.js";
import { oneLine } from "../text.js";
import { promptBlocks } from "../turn/blocks.js";
import { Exchange } from "../turn/round.js";
import { askForOutput, compileOutput } from "../turn/schema/index.js";
import type { TurnIo } from "../turn/turn.js";
import { abortReason, unlessAborted } from "../waiting.js";
import type { Connection, Receiver } from "../wire/connection.js";
import { asString, asWire } from "../wire/values.js";
import { Configuration } from "./configuration.js";
import { requestSession } from "./open.js";

/** How much wire text is kept from before the first prompt. */
const EARLY_SIZE = 1 << 20;

/** The session on one connection: routes what the agent sends to the prompt under way, and plays turns one at a time. */
export class Conversation implements Receiver {
  id = "";
  configuration!: Configuration;

  #exchange: Exchange | undefined;
  /** Updates from before the first prompt. A resumed session keeps none: they are its history. */
  #early: Wire[] | undefined = [];
  #earlySize = 0;
  /** What to go back to after a turn that chose a model or effort of its own. */
  #ownChoice: { model?: string; effort?: string } = {};
  #choiceChanged = false;
  #usageSoFar: Usage | undefined;

  private constructor(
    private readonly connection: Connection,
    private readonly options: CheckedSessionOptions,
  ) {}

  /** The caller bounds the wait, and closes the connection if it fails. */
  static async open(connection: Connection, options: CheckedSessionOptions): Promise<Conversation> {
    const conversation = new Conversation(connection, options);
    connection.receiver = conversation;
    const { id, opened } = await requestSession(connection, options);
    const configuration = new Configuration(connection, id, opened, options.resume !== undefined);
    Object.assign(conversation, { id, configuration });
    await configuration.choose(options);
    await configuration.ensureAsking(options);
    conversation.#ownChoice = { model: configuration.model, effort: configuration.effort };
    return conversation;
  }

  update(params: Wire, size: number): void {
    if (this.id && (params.sessionId ?? this.id) !== this.id) return;
    const update = asWire(params.update);
    if (this.id) this.configuration.observe(update);
    if (update.sessionUpdate === "notice") {
      this.connection.log.notice([update.title, update.description].filter(asString).join(": "));
    } else if (this.#exchange) this.#exchange.update(update, size);
    else if (this.#early) {
      this.#earlySize += size;
      if (this.options.resume === undefined && this.#earlySize <= EARLY_SIZE) this.#early.push(update);
    } else if (update.sessionUpdate === "agent_message_chunk") {
      this.connection.log.notice(
        `Text arrived after its turn had ended: ${asString(asWire(update.content).text) ?? ""}`,
      );
    }
  }

  answer(method: string, params: Wire): unknown {
    const exchange = this.#exchange;
    if (method === "session/request_permission") {
      if (exchange) return exchange.answerPermission(params);
      const title = oneLine(asString(asWire(params.toolCall).title) ?? "");
      this.connection.log.notice(`Declined a request that came outside any turn: ${title}`);
      return CANCELLED;
    }
    const { requests = {} } = this.connection.agent.adapter;
    if (!Object.hasOwn(requests, method)) return undefined;
    return requests[method]?.(params, async (question) => exchange?.gate.ask(question)) ?? {};
  }

  /** Plays one turn, with the rounds that its `schema` needs. Never rejects. */
  async play(request: TurnRequest, io: TurnIo): Promise<Result> {
    const { connection } = this;
    let attachments = request.attachments ?? [];
    const ask = (prompt: string): Promise<Result> => {
      const sent = attachments;
      attachments = [];
      return this.#prompt(prompt, sent, request, io).catch((error: unknown) => this.unplayed(error));
    };
    connection.log.listen((event, size) => io.events.push(event, size));
    try {
      const configured = (signal: AbortSignal): Promise<void> => unlessAborted(this.#configureFor(request), signal);
      await withinStartLimit(this.options, io.signal, configured);
      if (!request.schema) return await ask(request.prompt);
      const retries = request.schemaRetries ?? LIMITS.schemaRetries;
      return await askForOutput(compileOutput(request.schema), request.prompt, retries, ask);
    } catch (error) {
      return this.unplayed(error);
    } finally {
      if (!connection.alive) await connection.ended;
      connection.log.listen(undefined);
    }
  }

  /** The result of a turn whose prompt was never sent. */
  unplayed(error: unknown): Result {
    const reason = this.connection.redactor.value(toFailure(error), "log");
    return { ...unstartedResult(this.connection.agent.adapter.name, reason), ...this.#identity() };
  }

  async #configureFor(request: TurnRequest): Promise<void> {
    const { model, effort } = request;
    const differs = model !== this.options.model || effort !== this.options.effort;
    if (differs || this.#choiceChanged) {
      this.#choiceChanged = true;
      await this.configuration.choose(differs ? { model: model ?? this.#ownChoice.model, effort } : this.#ownChoice);
      this.#choiceChanged = differs;
    }
    await this.configuration.ensureAsking(request);
  }

  async #prompt(prompt: string, attachments: Attachment[], request: TurnRequest, io: TurnIo): Promise<Result> {
    const { connection } = this;
    const blocks = await promptBlocks(prompt, attachments, asWire(connection.capabilities.promptCapabilities));
    if (io.signal.aborted) throw abortReason(io.signal);

    const exchange = new Exchange(connection, { id: this.id, cwd: this.options.cwd }, request, io);
    const running = exchange.run(blocks);
    for (const update of this.#early ?? []) exchange.update(update, 0);
    exchange.transcript.startAnswer();
    this.#early = undefined;
    this.#exchange = exchange;
    const { usage: counted, ...outcome } = await running;
    this.#exchange = undefined;

    const usage = connection.agent.adapter.cumulativeUsage ? this.#spentSinceLastTurn(counted) : counted;
    return {
      ...outcome,
      ...(usage && { usage }),
      agent: connection.agent.adapter.name,
      ...this.#identity(),
      durationMs: 0,
    };
  }

  #spentSinceLastTurn(total: Usage | undefined): Usage | undefined {
    if (!total) return undefined;
    const spent = addUsage(total, this.#usageSoFar, -1);
    this.#usageSoFar = total;
    return spent && spent.totalTokens > 0 ? spent : undefined;
  }

  #identity(): Pick<Result, "sessionId" | "model" | "stderr"> {
    const { model } = this.configuration;
    return { sessionId: this.id, ...(model && { model }), stderr: this.connection.log.tail };
  }
}
