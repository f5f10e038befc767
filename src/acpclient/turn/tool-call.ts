import type { Wire } from "../adapter.js";
import type { Diff, ToolCall, ToolKind, ToolStatus } from "../events.js";
import { asString, asWire, asWires, isWire } from "../wire/values.js";

const KINDS: ReadonlySet<unknown> = new Set<ToolKind>([
  "read",
  "search",
  "edit",
  "delete",
  "move",
  "execute",
  "fetch",
  "think",
  "switch_mode",
]);
const STATUSES: ReadonlySet<unknown> = new Set<ToolStatus>(["pending", "in_progress", "completed", "failed"]);

/** Output that arrives in pieces keeps this many characters of its end. */
const DELTA_OUTPUT_LENGTH = 1 << 20;
/** Past this much content in open calls, further ones are remembered without theirs. */
const OPEN_CONTENT_SIZE = 32 << 20;
/** Ended calls are remembered in two generations of this many, for the updates that trail them. */
const GENERATION_LENGTH = 256;

export function isOpen({ status }: ToolCall): boolean {
  return status === "pending" || status === "in_progress";
}

function withoutContent({ id, kind, title, status, paths }: ToolCall): ToolCall {
  return { id, kind, title, status, diffs: [], paths };
}

/** The states of one turn's tool calls, in bounded memory. */
export class ToolCalls {
  readonly #open = new Map<string, { call: ToolCall; size: number }>();
  #openSize = 0;
  #latest: ToolCall | undefined;
  #ended = new Map<string, ToolCall>();
  #endedEarlier = new Map<string, ToolCall>();

  get open(): ToolCall[] {
    return Array.from(this.#open.values(), ({ call }) => call);
  }

  get(id: string): ToolCall | undefined {
    if (this.#latest?.id === id) return this.#latest;
    return this.#open.get(id)?.call ?? this.#ended.get(id) ?? this.#endedEarlier.get(id);
  }

  /** `frameSize` is the length of the frame that brought this state. */
  put(call: ToolCall, frameSize: number): void {
    this.#latest = call;
    const sizeBefore = this.#open.get(call.id)?.size ?? 0;
    this.#openSize -= sizeBefore;
    if (isOpen(call)) {
      const size = Math.max(sizeBefore, frameSize, call.output?.length ?? 0);
      const entry =
        this.#openSize + size <= OPEN_CONTENT_SIZE ? { call, size } : { call: withoutContent(call), size: 0 };
      this.#open.set(call.id, entry);
      this.#openSize += entry.size;
      return;
    }
    this.#open.delete(call.id);
    if (this.#ended.size === GENERATION_LENGTH) [this.#endedEarlier, this.#ended] = [this.#ended, new Map()];
    this.#ended.set(call.id, withoutContent(call));
  }
}

/** The call's state after `frame`. A field that is absent, null or of an unknown value changes nothing. */
export function mergeTool(id: string, before: ToolCall | undefined, frame: Wire): ToolCall {
  const call: ToolCall = before
    ? { ...before }
    : { id, kind: "other", title: "", status: "pending", diffs: [], paths: [] };
  if (typeof frame.kind === "string") call.kind = KINDS.has(frame.kind) ? (frame.kind as ToolKind) : "other";
  if (typeof frame.title === "string") call.title = frame.title;
  if (STATUSES.has(frame.status)) call.status = frame.status as ToolStatus;
  if (frame.rawInput !== undefined && frame.rawInput !== null) call.input = frame.rawInput;

  let shown: string | undefined;
  const diffs: Diff[] = [];
  for (const part of asWires(frame.content)) {
    const text = asString(asWire(part.content).text);
    if (text !== undefined) shown = shown === undefined ? text : `${shown}\n${text}`;
    else if (part.type === "diff" && typeof part.path === "string") diffs.push(diffOf(part.path, part));
  }
  if (diffs.length > 0) call.diffs = diffs;

  const { rawOutput, outputDelta } = frame;
  const output = asString(rawOutput) ?? shown ?? (isWire(rawOutput) && !call.output ? stringify(rawOutput) : undefined);
  if (output !== undefined) call.output = output;
  else if (typeof outputDelta === "string") call.output = appendDelta(call.output ?? "", outputDelta);

  if (diffs.length > 0 || frame.locations) {
    const named = [...diffs, ...asWires(frame.locations)].flatMap(({ path }) => asString(path) ?? []);
    call.paths = [...new Set([...call.paths, ...named])];
  }
  return call;
}

function diffOf(path: string, { oldText, newText }: Wire): Diff {
  return { path, ...(typeof oldText === "string" && { oldText }), newText: asString(newText) ?? "" };
}

function appendDelta(output: string, delta: string): string {
  const joined = output + delta;
  return joined.length > 2 * DELTA_OUTPUT_LENGTH ? joined.slice(-DELTA_OUTPUT_LENGTH) : joined;
}

function stringify(value: Wire): string | undefined {
  try {
    return JSON.stringify(value);
  } catch {
    return "[nested too deeply]";
  }
}
