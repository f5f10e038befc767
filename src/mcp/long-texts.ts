import { markUntrusted, SubagentError } from "../index.js";

/** In characters. Hosts cut or refuse tool results that are much longer. */
export const PAGE = 20_000;
const KEPT = 64 << 20;

/** Holds the texts that were too long for one reply, so that a host with no access to files can read on. */
export class LongTexts {
  readonly #texts = new Map<string, string>();
  #size = 0;
  #count = 0;

  /** Returns the sentence that tells a model how to read the text. The oldest texts make room for it. */
  keep(text: string): string {
    for (const [id, old] of this.#texts) {
      if (this.#size + text.length <= KEPT) break;
      this.#texts.delete(id);
      this.#size -= old.length;
    }
    const id = `text-${++this.#count}`;
    this.#texts.set(id, text);
    this.#size += text.length;
    return `For the rest, call read_more with id "${id}" and the offset to read from.`;
  }

  page(id: string, offset: number): string {
    const text = this.#texts.get(id);
    if (text === undefined) {
      const hint =
        "Use the id that the result gave. If newer texts have replaced it, resume the session and ask again.";
      throw new SubagentError("invalid_request", `No text has the id ${JSON.stringify(id)}.`, hint);
    }
    if (offset >= text.length) {
      throw new SubagentError("invalid_request", `The text ends at ${text.length}.`, "Give a smaller offset.");
    }
    const splitsPair = (text.codePointAt(offset + PAGE - 1) ?? 0) > 0xffff;
    const end = Math.min(offset + PAGE + (splitsPair ? 1 : 0), text.length);
    const next = end < text.length ? `Go on with offset ${end}.` : "That is the end.";
    return `${markUntrusted(text.slice(offset, end))}\nCharacters ${offset} to ${end} of ${text.length}. ${next}`;
  }
}
