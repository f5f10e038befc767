import type { Adapter, Sign, Wire } from "../adapter.js";
import { type Failure, SubagentError } from "../errors.js";
import type { ToolCall } from "../events.js";
import { formatSize, LIMITS } from "../limits.js";
import type { Outlet } from "../outlet/outlet.js";
import { isEdit } from "../permissions/action.js";
import { audit } from "../permissions/audit.js";
import type { Policy } from "../permissions/policy.js";
import type { Launched } from "../process/launch.js";
import type { Denial } from "../result.js";
import { asNumber, asString, asWire, asWires } from "../wire/values.js";
import type { Meter } from "./budget.js";
import type { Entry, Ledger } from "./ledger.js";
import { Messages } from "./messages.js";
import type { Spending } from "./spending.js";
import { addedOutput, isOpen, mergeTool } from "./tool-call.js";
import type { Trail } from "./trail.js";
import { countsIn } from "./usage.js";

const TO_DO_TITLE = /^((set|update|updating|write)[ _](\d+ )?)?to-?do(s|\(s\)|[ _]?(write|list)|: .*)?$/i;

/** What one round has shown so far. */
export interface Heard {
  /** A cancel has been sent. */
  cancelled: boolean;
  lastChunk: string;
  /** The last call that was no bookkeeping. */
  lastWork?: Entry;
  sessionMeta?: Wire;
  /** What the vendor's signs make of a normal ending. */
  failure?: Failure | null;
  usedTools?: boolean;
}

/** Turns updates into events, and gathers what goes into one result: all since the session's last one. */
export class Transcript {
  readonly messages = new Messages();
  readonly denials: Denial[] = [];
  readonly changedFiles = new Set<string>();
  trail: Trail | undefined;
  /** Something ran whose effects the policy cannot know. */
  ranCommand = false;
  violation: Failure | undefined;
  meter: Meter | undefined;
  /** Found when a tool call starts, as only through one does the spending go on. */
  overspent: Failure | undefined;
  /** The model that really answered, if the agent has said. */
  model: string | undefined;
  stopReason: string | undefined;
  /** Present only during a round. */
  heard: Heard | undefined;

  #acted = false;
  #length = 0;
  #messageId: unknown;
  /** A plan came after the last chunk. That is bookkeeping, but may also arrive in the middle of a word. */
  #planned = false;
  readonly #delegations = new Set<Entry>();

  private readonly adapter: Adapter;

  constructor(
    private readonly launched: Launched,
    readonly outlet: Outlet,
    readonly ledger: Ledger,
    public policy: Policy,
    readonly spending: Spending,
  ) {
    this.adapter = launched.adapter;
  }

  get acted(): boolean {
    return this.#acted;
  }

  /** It is set before a grant goes out, so the trail has it before the agent acts. */
  set acted(acted: boolean) {
    if (acted && !this.#acted) this.trail?.mark({ acted });
    this.#acted = acted;
  }

  /** Takes what an earlier process did after its last result. */
  takeOver({ changedFiles, acted, violation }: Transcript): void {
    for (const file of changedFiles) this.changedFiles.add(file);
    Object.assign(this, { acted, violation });
  }

  /** Returns whether the update shows that the agent is at work. */
  add(update: Wire, size: number): boolean {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        this.#addMessage(asWire(update.content), update.messageId, size);
        return true;
      case "agent_thought_chunk":
        if (this.heard) this.outlet.say("thought", asString(asWire(update.content).text) ?? "", size);
        return true;
      case "tool_call":
      case "tool_call_update":
        this.#addTool(update, size);
        return true;
      case "plan":
        this.#planned = true;
        this.outlet.emit({ type: "plan", entries: asWires(update.entries).map(planEntryOf) }, size);
        return true;
      case "usage_update":
        this.#addUsage(update);
        return false;
      case "token_usage":
        if (this.heard) this.spending.addCall("protocol", countsIn(asWire(update.usage)));
        if (this.heard) this.model ??= asString(update.model);
        return false;
      case "session_info_update":
        if (this.heard && update._meta) this.heard.sessionMeta = asWire(update._meta);
        return false;
      default:
        return false;
    }
  }

  addSign({ message, failure, usage, model }: Sign): void {
    if (this.heard) this.spending.addCall("vendor", usage);
    if (this.heard && model) this.model = model;
    if (this.heard && failure !== undefined) this.heard.failure = failure;
    if (message === "continued") this.flushed().pause("");
    else if (message === "abandoned") this.#atNewMessage().abandon();
  }

  /** Merges the tool frame of a permission request. Its status is left out, as later updates may have overtaken it. */
  addRequestedTool(request: Wire): Entry {
    const frame = { ...(this.adapter.amendTool?.(request) ?? request), status: undefined };
    const id = asString(request.toolCallId) ?? "";
    const known = this.ledger.get(id);
    // A request under the id of a call that has ended is about a new call.
    if (!known || !isOpen(known.call)) return this.#startCall(id, frame, 0);
    this.ledger.put(known, mergeTool(id, known.call, frame), 0);
    return known;
  }

  /** The messages, with the text that was held as the possible start of a secret. */
  flushed(): Messages {
    this.outlet.say("thought", undefined);
    this.messages.add(this.outlet.say("message", undefined));
    return this.messages;
  }

  /** Some agents leave calls open when a round ends. Readers see each of them fail, but its grant still holds. */
  closeOpenCalls(): void {
    for (const entry of this.ledger.open) {
      const { grant } = entry;
      entry.isCutOff = true;
      this.#changeCall(entry, { ...entry.call, status: "failed" }, 0);
      entry.grant = grant;
    }
  }

  #addMessage(content: Wire, id: unknown, size: number): void {
    const { heard, outlet } = this;
    const chunk = asString(content.text);
    if (chunk === undefined) {
      if (typeof content.type === "string") outlet.notice(`Left out ${content.type} content.`);
    } else if (this.adapter.isNotice?.(chunk, heard ?? { cancelled: true })) outlet.log("notice", chunk);
    else if (chunk && !heard) outlet.stray(chunk);
    else if (chunk && heard) {
      this.#length += chunk.length;
      if (this.#length > LIMITS.text) {
        const message = `The agent sent more than ${formatSize(LIMITS.text)} of text in one turn.`;
        throw new SubagentError("too_large", message, "Ask it to write large output to a file.");
      }
      if (id && this.#messageId && id !== this.#messageId) this.#atNewMessage().replace(this.#delegations.size === 0);
      this.#messageId = id || this.#messageId;
      this.#planned = false;
      heard.lastChunk = chunk;
      this.messages.add(outlet.say("message", chunk, size));
    }
  }

  #atNewMessage(): Messages {
    if (this.#planned) this.flushed().pause();
    return this.flushed();
  }

  #addTool(update: Wire, size: number): void {
    const frame = this.adapter.amendTool ? this.adapter.amendTool(update) : update;
    const id = asString(frame?.toolCallId);
    if (!frame || id === undefined) return;
    const entry = this.ledger.get(id);
    if (!entry || (frame.sessionUpdate === "tool_call" && !isOpen(entry.call))) {
      this.#startCall(id, frame, size);
      return;
    }
    const call = mergeTool(id, entry.call, frame);
    const piece = addedOutput(entry.call, call, frame);
    if (piece === undefined) this.#changeCall(entry, call, size);
    else {
      this.ledger.put(entry, call, size);
      this.outlet.toolOutput(id, piece);
    }
  }

  #startCall(id: string, frame: Wire, size: number): Entry {
    const call = mergeTool(id, undefined, frame);
    const entry: Entry = { call, role: this.adapter.toolFacts?.(call, frame)?.role, size: 0 };
    // A guess from the title is good enough to keep an answer, though not to grant anything.
    const seemsToDo = !entry.role && call.kind === "other" && TO_DO_TITLE.test(call.title);
    if (entry.role === "bookkeeping" || seemsToDo) this.flushed().pause();
    else this.flushed().end(this.#delegations.size === 0);
    if (this.heard) this.heard.usedTools = true;
    if (entry.role !== "bookkeeping") this.spending.toolCalls++;
    if (this.heard) this.overspent ??= this.meter?.book(this.spending.totals);
    if (this.heard && entry.role !== "bookkeeping") this.heard.lastWork = entry;
    if (entry.role === "delegation") this.#delegations.add(entry);
    this.#changeCall(entry, call, size);
    return entry;
  }

  #changeCall(entry: Entry, call: ToolCall, size: number): void {
    this.ledger.put(entry, call, size);
    this.outlet.tool(call, size);
    if (isOpen(call)) return;
    this.spending.endTool();
    if (this.#delegations.delete(entry)) this.flushed().end(false);
    else if (this.#returnsWhatWasSaid(call)) this.flushed().end(true);
    const { acted, ranCommand, changedFiles, violation, notice } = audit(
      entry,
      this.ledger,
      this.policy,
      this.launched,
    );
    const { sandbox } = this.launched;
    this.outlet.notice(notice);
    if (!entry.refused) this.outlet.notice(sandbox?.explainCall(call, isEdit(call.kind)));
    this.acted ||= acted;
    this.ranCommand ||= ranCommand === true;
    this.violation ??= violation;
    for (const file of changedFiles) {
      if (sandbox && !sandbox.keeps(file)) continue;
      if (!this.heard) this.outlet.notice(`The agent changed ${file} outside its turn.`);
      if (!this.changedFiles.has(file)) this.trail?.mark({ changedFiles: [file] });
      this.changedFiles.add(file);
    }
  }

  /** So a delegation shows itself where no adapter names it. */
  #returnsWhatWasSaid({ kind, output }: ToolCall): boolean {
    const said = output && (kind === "other" || kind === "think") && this.messages.open.trim();
    return Boolean(said) && output?.trim() === said;
  }

  #addUsage(update: Wire): void {
    const used = asNumber(update.used);
    if (used === undefined) return;
    if (this.heard) this.spending.addContext(used);
    const size = asNumber(update.size);
    const amount = asNumber(asWire(update.cost).amount);
    const currency = asString(asWire(update.cost).currency);
    const cost = amount === undefined || currency === undefined ? undefined : { amount, currency };
    if (cost?.currency === "USD") this.spending.sessionCost = cost.amount;
    this.outlet.emit({ type: "usage", used, ...(size !== undefined && { size }), ...(cost && { cost }) });
  }
}

function planEntryOf({ content, status }: Wire): { content: string; status: string } {
  return { content: asString(content) ?? "", status: asString(status) ?? "pending" };
}
