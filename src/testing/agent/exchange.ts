import type { Wire } from "../../acpclient/adapter.js";
import type { Usage } from "../../acpclient/events.js";
import { promptText, type Received } from "../journal.js";
import type { PermissionOption, ToolStep } from "../script.js";
import type { Outcome } from "./peer.js";
import type { Runtime } from "./runtime.js";
import { chunk, newSessionId, type Session } from "./session.js";

/** What sets one agent apart from another on the wire. */
export interface Dialect {
  /** Each returns its result or throws a `Refusal`. That of `session/prompt` runs ahead of the steps. */
  methods: Record<string, (exchange: Exchange) => unknown>;
  /** Resolves with whether the tool was allowed to run. */
  useTool(step: ToolStep, exchange: Exchange): Promise<boolean>;
  /** Sends what comes last in a turn, and returns the prompt's result. */
  endTurn(stopReason: string | null, exchange: Exchange): Wire | Promise<Wire>;
}

/** One request from the client, from its arrival to the last step that it sets off. */
export class Exchange {
  readonly params: Received["params"];
  /** For `session/new`, the id that the session is going to have. */
  readonly sessionId: string;
  readonly prompt: string;
  /** The last state of each tool call. */
  readonly tools = new Map<unknown, Wire>();
  usage?: Usage;
  answered = false;
  #text = "";
  #cancellation = new AbortController();

  constructor(
    readonly runtime: Runtime,
    readonly dialect: Dialect,
    readonly request: Received,
  ) {
    this.params = request.params ?? {};
    this.sessionId = this.params.sessionId ?? newSessionId();
    this.prompt = promptText(this.params);
  }

  get session(): Session | undefined {
    return this.runtime.sessions.get(this.sessionId);
  }

  get cwd(): string {
    return this.session?.cwd ?? process.cwd();
  }

  /** Aborts when the client cancels. Steps that start after that, such as the ones for a cancel, get a new one. */
  get signal(): AbortSignal {
    return this.#cancellation.signal;
  }

  interrupt(): void {
    this.#cancellation.abort();
    this.#cancellation = new AbortController();
  }

  /** Waits for `promise`, or throws once the client cancels. */
  wait<T>(promise: Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason);
      signal.addEventListener("abort", abort);
      promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
    });
  }

  update(update: unknown): Promise<void> {
    const params = { sessionId: this.sessionId, update };
    return this.wait(this.runtime.peer.send({ method: "session/update", params }));
  }

  say(text: string): Promise<void> {
    this.#text += text;
    return this.update(chunk("agent_message_chunk", text));
  }

  /** Announces a call, or updates the one that has this `toolCallId`. */
  tool(frame: Wire): Promise<void> {
    const { toolCallId } = frame;
    const known = this.tools.get(toolCallId);
    const { title, kind, status } = { ...known, ...frame };
    this.tools.set(toolCallId, { toolCallId, title, kind, status });
    return this.update({ sessionUpdate: known ? "tool_call_update" : "tool_call", ...frame });
  }

  /** An answer is noted even if it comes after a cancel. */
  ask(method: string, given: Wire): Promise<Outcome> {
    const params = { sessionId: this.sessionId, ...given };
    const answered = this.runtime.peer.request(method, params).then((outcome) => {
      const isPermission = method === "session/request_permission" && !outcome.error;
      const choice = isPermission ? (chosen(outcome, given.options)?.kind ?? "cancelled") : undefined;
      this.runtime.note({ answer: { method, params, ...outcome, choice } });
      return outcome;
    });
    return this.wait(answered);
  }

  /** Resolves with the option that the client chose, if it chose one. */
  async askPermission(toolCall: Wire, options: PermissionOption[]): Promise<PermissionOption | undefined> {
    return chosen(await this.ask("session/request_permission", { toolCall, options }), options);
  }

  async endTurn(stopReason: string | null): Promise<void> {
    if (!this.answered) await this.answer({ result: await this.dialect.endTurn(stopReason, this) });
  }

  /** Only the first answer is sent, and none to a notification. */
  async answer(outcome: Outcome): Promise<void> {
    if (this.answered) return;
    this.answered = true;
    const { id, method } = this.request;
    if (method === "session/prompt") {
      this.session?.remember({ prompt: this.prompt, text: this.#text, tools: [...this.tools.values()] });
    }
    if (id !== undefined) await this.runtime.peer.send({ id, ...outcome });
  }
}

function chosen({ result }: Outcome, options: unknown): PermissionOption | undefined {
  const outcome = (result as { outcome?: { outcome?: string; optionId?: string } } | undefined)?.outcome;
  if (outcome?.outcome !== "selected" || !Array.isArray(options)) return undefined;
  return options.find((option) => option?.optionId === outcome.optionId);
}
