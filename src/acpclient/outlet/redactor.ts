import { ORDINARY, readsAsWords } from "./secrets.js";

export const MASK = "[redacted]";

/** Beginnings that mark a credential, if they start a word and a long random tail follows. */
const TOKEN_PREFIXES = "AIza ya29. 1//0 sk-ant- sk-proj- ghp_ gho_ ghs_ ghu_ github_pat_ &state=".split(" ");
const UNFINISHED_TAIL = /^[\w.-]{0,4096}$/;
/** How much of a secret's beginning it takes to suspect one. */
const LEAD = 4;
const MAX_DEPTH = 100;

/** Logs and errors also lose whatever is labelled as a secret. In an answer, such text may be code that it must keep. */
const LABELLED =
  /([?&](?:state|code|code_challenge|key|token|password)=|\bBearer |(?:(?:access|refresh|id|auth)_?token|api[_-]?key|client_secret|code_verifier|password|\bstate)\\?["']?\s?[:=]\s?\\?["']?(?=[\w+/.~-]{12}))([^\s&"'\\,}]+)/gi;

/** Not behind one of `characters`, unless that ends an escape such as `\n` or `%3D`. */
const notBehind = (characters: string): string => String.raw`(?:(?<![${characters}])|(?<=\\[nrt]|%\w\w))`;

const TOKEN = `(?:${notBehind("a-zA-Z\\d")}|(?=&))(?:${TOKEN_PREFIXES.map(RegExp.escape).join("|")})([\\w.-]{19,}[\\w-])`;

/** A secret made of words, such as `my-app`, is honest text where it is part of a longer name or of a path. */
const patternOf = (secret: string): string =>
  readsAsWords(secret) ? `${notBehind("\\w/\\\\-")}${RegExp.escape(secret)}(?![\\w/-])` : RegExp.escape(secret);

/** Hides known secrets, and tokens of well-known shapes. */
export class Redactor {
  #secrets: string[] = [];
  #leads!: RegExp;
  #whole!: RegExp;

  constructor(secrets: string[]) {
    this.add(secrets);
  }

  add(secrets: string[]): void {
    this.#secrets = [...new Set([...this.#secrets, ...secrets])].sort((a, b) => b.length - a.length);
    const leads = new Set([...this.#secrets, ...TOKEN_PREFIXES].map((secret) => RegExp.escape(secret.slice(0, LEAD))));
    this.#leads = new RegExp([...leads].join("|"));
    this.#whole = new RegExp([...this.#secrets.map(patternOf), TOKEN].join("|"), "y");
  }

  text(text: string): string {
    return this.#leads.test(text) ? this.#redact(text, 0, true).text : text;
  }

  /** Messages are shortened before they come here, so what may be the start of a secret is hidden before a `…`. */
  log(text: string): string {
    const parts = text.split("…").map((part, index, { length }) => {
      const { text: settled, end } = this.#redact(part, 0, index === length - 1);
      return end < part.length ? settled + MASK : settled;
    });
    return parts.join("…").replace(LABELLED, (whole, label, value) => (ORDINARY.test(value) ? whole : label + MASK));
  }

  /** Redacts every string in a JSON value, copying only the parts that change. */
  value<T>(value: T, as: "text" | "log" = "text", depth = 0): T {
    if (typeof value === "string") return this[as](value) as T;
    if (typeof value !== "object" || value === null) return value;
    // Nothing real is this deep, and the caller's own `JSON.stringify` would overflow on it.
    if (depth > MAX_DEPTH) return "[nested too deeply]" as T;
    let copy: T | undefined;
    for (const key in value) {
      const redacted = this.value(value[key], as, depth + 1);
      if (redacted === value[key]) continue;
      copy ??= (Array.isArray(value) ? [...value] : { ...value }) as T;
      (copy as typeof value)[key] = redacted;
    }
    return copy ?? value;
  }

  /** For text that arrives in chunks, which may cut a secret anywhere. */
  stream(): RedactedStream {
    /** The end of what was returned: it may hold the start of a lead, and what stands before that. */
    let shown = "";
    let held = "";
    const release = (chunk: string, last: boolean): string => {
      // The seam is tested apart, as joining it to the chunk would copy the chunk.
      const seam = shown + chunk.slice(0, 2 * LEAD);
      if (!held && !this.#leads.test(seam) && !this.#leads.test(chunk)) {
        shown = (chunk.length < 2 * LEAD ? seam : chunk).slice(-2 * LEAD);
        return chunk;
      }
      const window = shown + held + chunk;
      const { text, end } = this.#redact(window, shown.length, last);
      held = window.slice(Math.max(shown.length, end));
      shown = window.slice(0, window.length - held.length).slice(-2 * LEAD);
      return text;
    };
    const flush = (): string => {
      const rest = held && release("", true);
      shown = "";
      return rest;
    };
    return { push: (chunk) => release(chunk, false), flush };
  }

  /** Redacts `window` from `start` up to `end`, the place where a secret may have begun but not ended. */
  #redact(window: string, start: number, last: boolean): { text: string; end: number } {
    const leads = new RegExp(this.#leads, "g");
    leads.lastIndex = start - LEAD + 1;
    let text = "";
    let copied = start;
    for (let lead = leads.exec(window); lead; lead = leads.exec(window)) {
      const { index } = lead;
      if (!last && this.#mayGrow(window.slice(index))) return { text: text + window.slice(copied, index), end: index };
      this.#whole.lastIndex = index;
      const [found, tail] = this.#whole.exec(window) ?? [];
      leads.lastIndex = index + (found?.length ?? 1);
      if (found === undefined || (tail !== undefined && !/[A-Z]/.test(tail) && readsAsWords(tail))) continue;
      text += window.slice(copied, index) + MASK;
      copied = leads.lastIndex;
    }
    return { text: text + window.slice(copied), end: window.length };
  }

  #mayGrow(tail: string): boolean {
    const continues = (prefix: string): boolean =>
      prefix.startsWith(tail) || (tail.startsWith(prefix) && UNFINISHED_TAIL.test(tail.slice(prefix.length)));
    return this.#secrets.some((secret) => secret.startsWith(tail)) || TOKEN_PREFIXES.some(continues);
  }
}

export interface RedactedStream {
  /** Returns what is safe to show now. A possible secret is held until it is settled; at most 3 characters of one show. */
  push(chunk: string): string;
  /** Returns what was still held. What is pushed next is a new text. */
  flush(): string;
}
