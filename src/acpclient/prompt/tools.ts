import type { Wire } from "../adapter.js";
import type { Diff, ToolCall, ToolKind, ToolStatus } from "../events.js";
import { asString, asWire, asWires, isWire } from "../wire-values.js";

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
/** Calls are remembered in two generations. One that has gathered this much wire text gives way to a new one. */
const GENERATION_SIZE = 4 << 20;

export function isOpen({ status }: ToolCall): boolean {
  return status === "pending" || status === "in_progress";
}

/** Merges the frames of one turn's tool calls, in bounded memory. Every state is a new object. */
export class ToolCalls {
  /** Open calls are never forgotten, but those that have long been silent lose their input and output. */
  readonly open = new Map<string, ToolCall>();
  #recent = new Map<string, ToolCall>();
  #older = new Map<string, ToolCall>();
  #gathered = 0;

  get(id: string): ToolCall | undefined {
    return this.#recent.get(id) ?? this.#older.get(id) ?? this.open.get(id);
  }

  /** `size` is the length of the frame that brought this state. */
  put(call: ToolCall, size: number): void {
    this.#gathered += size;
    if (this.#gathered > GENERATION_SIZE) {
      this.#older = this.#recent;
      this.#recent = new Map();
      this.#gathered = size;
    }
    this.#recent.set(call.id, call);
    if (!isOpen(call)) this.open.delete(call.id);
    else
      this.open.set(call.id, {
        id: call.id,
        kind: call.kind,
        title: call.title,
        status: call.status,
        diffs: [],
        paths: call.paths,
      });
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
