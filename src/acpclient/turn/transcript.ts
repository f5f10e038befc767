import type { Adapter, Wire } from "../adapter.js";
import { SubagentError } from "../errors.js";
import type { Event, ToolCall } from "../events.js";
import { formatSize, LIMITS } from "../limits.js";
import type { RedactedStream, Redactor } from "../outlet/redactor.js";
import { asNumber, asString, asWire, asWires } from "../wire/values.js";
import type { EventQueue } from "./event-queue.js";
import { isOpen, mergeTool, ToolCalls } from "./tool-call.js";

/** Appending each chunk by itself would keep every one alive as an object, at several times the text's size. */
const PIECES_PER_JOIN = 256;

/** Translates one prompt's updates into redacted events, and gathers the text for its result. */
export class Transcript {
  readonly tools = new ToolCalls();
  lastChunk = "";
  lastToolId: string | undefined;
  sessionMeta: Wire | undefined;
  /** Set once a cancel has been sent. */
  cancelled = false;

  #narration = "";
  #answer = "";
  #pieces: string[] = [];
  #length = 0;
  readonly #streams: Record<"message" | "thought", RedactedStream>;

  constructor(
    private readonly adapter: Adapter,
    private readonly redactor: Redactor,
    private readonly events: EventQueue,
    private readonly onToolEnd: (call: ToolCall) => void,
  ) {
    this.#streams = { message: redactor.stream(), thought: redactor.stream() };
  }

  /** The text after the last tool call. */
  get answer(): string {
    this.#joinPieces();
    return this.#answer;
  }

  get text(): string {
    return this.#narration + this.answer;
  }

  /** Returns whether the update shows that the agent is at work. */
  add(update: Wire, size: number): boolean {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.#addMessage(asWire(update.content), size);
        return true;
      case "agent_thought_chunk":
        this.#say("thought", this.#streams.thought.push(asString(asWire(update.content).text) ?? ""), size);
        return true;
      case "tool_call":
      case "tool_call_update":
        this.#addTool(update, size);
        return true;
      case "plan":
        this.emit({ type: "plan", entries: asWires(update.entries).map(planEntryOf) }, size);
        return true;
      case "usage_update":
        this.#addUsage(update);
        return false;
      case "session_info_update":
        if (update._meta) this.sessionMeta = asWire(update._meta);
        return false;
      default:
        return false;
    }
  }

  /** Merges the tool frame of a permission request. Its status is left out, as later updates may have overtaken it. */
  addRequestedTool(frame: Wire): ToolCall {
    const id = asString(frame.toolCallId) ?? "";
    const known = this.tools.get(id);
    // A request under the id of a call that has ended is about a new call.
    const before = known && isOpen(known) ? known : undefined;
    const call = mergeTool(id, before, { ...(this.adapter.amendTool?.(frame) ?? frame), status: undefined });
    if (before) this.tools.put(call, 0);
    else this.#record(call, undefined, 0);
    return call;
  }

  emit(event: Event, size = 0): void {
    this.events.push(this.redactor.value(event), size);
  }

  /** What has been said so far is not the answer. */
  startAnswer(): void {
    this.flush();
    this.#narration += this.answer;
    this.#answer = "";
  }

  /** Releases text that was held as the possible start of a secret. */
  flush(): void {
    this.#say("thought", this.#streams.thought.flush(), 0);
    this.#say("message", this.#streams.message.flush(), 0);
  }

  /** Some agents leave calls open when the turn ends. Readers see each of them fail. */
  closeOpenTools(): void {
    for (const call of this.tools.open) this.#record({ ...call, status: "failed" }, call, 0);
  }

  #addMessage(content: Wire, size: number): void {
    const chunk = asString(content.text);
    if (chunk === undefined) {
      if (typeof content.type === "string") this.emit({ type: "notice", text: `Left out ${content.type} content.` });
    } else if (this.adapter.isNotice?.(chunk, this)) {
      this.events.push({ type: "notice", text: this.redactor.log(chunk) }, size);
    } else if (chunk) {
      this.#length += chunk.length;
      if (this.#length > LIMITS.text) {
        const message = `The agent sent more than ${formatSize(LIMITS.text)} of text in one turn.`;
        throw new SubagentError("too_large", message, "Ask it to write large output to a file.");
      }
      this.lastChunk = chunk;
      this.#say("message", this.#streams.message.push(chunk), size);
    }
  }

  #say(type: "message" | "thought", text: string, size: number): void {
    if (!text) return;
    if (type === "message") this.#pieces.push(text);
    if (this.#pieces.length === PIECES_PER_JOIN) this.#joinPieces();
    this.events.push({ type, text }, size);
  }

  #joinPieces(): void {
    if (this.#pieces.length > 0) this.#answer += this.#pieces.splice(0).join("");
  }

  #addTool(update: Wire, size: number): void {
    const frame = this.adapter.amendTool ? this.adapter.amendTool(update) : update;
    const id = asString(frame?.toolCallId);
    if (!frame || id === undefined) return;
    const known = this.tools.get(id);
    const isReusedId = known && !isOpen(known) && frame.sessionUpdate === "tool_call";
    const before = isReusedId ? undefined : known;
    this.#record(mergeTool(id, before, frame), before, size);
  }

  #record(call: ToolCall, before: ToolCall | undefined, size: number): void {
    if (!before) {
      this.startAnswer();
      this.lastToolId = call.id;
    }
    this.tools.put(call, size);
    this.emit({ type: "tool", ...call }, Math.max(size, call.output?.length ?? 0));
    if (!isOpen(call)) this.onToolEnd(call);
  }

  #addUsage(update: Wire): void {
    const used = asNumber(update.used);
    if (used === undefined) return;
    const size = asNumber(update.size);
    const amount = asNumber(asWire(update.cost).amount);
    const currency = asString(asWire(update.cost).currency);
    const cost = amount === undefined || currency === undefined ? undefined : { amount, currency };
    this.emit({ type: "usage", used, ...(size !== undefined && { size }), ...(cost && { cost }) });
  }
}

function planEntryOf({ content, status }: Wire): { content: string; status: string } {
  return { content: asString(content) ?? "", status: asString(status) ?? "pending" };
}
