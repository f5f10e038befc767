import type { ToolFacts } from "../adapter.js";
import type { ToolCall, ToolKind } from "../events.js";
import { isOpen } from "./tool-call.js";

/** The files that a call was allowed to edit: these, any, or any for as long as it is of this kind. */
export type Grant = string[] | "any" | ToolKind;

/** All that is known of one tool call. An id that is used again gets a new entry. */
export interface Entry {
  call: ToolCall;
  role: ToolFacts["role"];
  /** Roughly how many characters of content are kept. */
  size: number;
  isQuestion?: boolean;
  /** Absent unless the agent has asked. */
  refused?: boolean;
  /** The agent never said how it ended. */
  isCutOff?: boolean;
  grant?: Grant;
}

/** Past this much content in open calls, further ones are remembered without theirs. */
const OPEN_CONTENT_SIZE = 32 << 20;
/** Ended calls are remembered in two generations of this many, for trailing updates. More make the heap grow. */
const GENERATION_LENGTH = 64;

/** A session's tool calls, in bounded memory. */
export class Ledger {
  readonly #open = new Map<string, Entry>();
  #openSize = 0;
  #ended = new Map<string, Entry>();
  #endedEarlier = new Map<string, Entry>();
  /** It keeps its content until another call is heard of. */
  #latest: Entry | undefined;

  get open(): Entry[] {
    return [...this.#open.values()];
  }

  /** Refused calls do not count, as some agents never close them. */
  get running(): ToolCall[] {
    return this.open.flatMap(({ call, refused }) => (refused ? [] : call));
  }

  get(id: string): Entry | undefined {
    return this.#open.get(id) ?? this.#ended.get(id) ?? this.#endedEarlier.get(id);
  }

  /** Files an entry under its call's new state. `frameSize` is the length of the frame that brought it. */
  put(entry: Entry, call: ToolCall, frameSize: number): void {
    if (this.#latest !== entry && this.#latest?.size === 0) {
      const { id, kind, name, title, status, paths } = this.#latest.call;
      this.#latest.call = { id, kind, name, title, status, diffs: [], paths };
    }
    this.#latest = entry;
    entry.call = call;
    const size = Math.max(entry.size, frameSize, call.output?.length ?? 1);
    this.#openSize -= entry.size;
    entry.size = isOpen(call) && this.#openSize + size <= OPEN_CONTENT_SIZE ? size : 0;
    this.#openSize += entry.size;
    if (isOpen(call)) this.#open.set(call.id, entry);
    else {
      this.#open.delete(call.id);
      if (this.#ended.size === GENERATION_LENGTH) [this.#endedEarlier, this.#ended] = [this.#ended, new Map()];
      this.#ended.set(call.id, entry);
    }
  }
}
