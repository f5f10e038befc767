const MASK = "[redacted]";

/** Beginnings that mark a long token as a credential wherever it stands. */
const TOKEN_PREFIXES = [
  "AIza",
  "ya29.",
  "1//0",
  "sk-ant-",
  "sk-proj-",
  "ghp_",
  "gho_",
  "ghu_",
  "github_pat_",
  "&state=",
];
const TOKEN_BODY = "[\\w.-]{20,}";
const UNFINISHED_BODY = /^[\w.-]{0,4096}$/;
/** How much of a secret's beginning it takes to suspect one. */
const LEAD = 4;
const MAX_DEPTH = 100;

/** Logs and errors also lose whatever is labelled as a secret. In an answer, such text may be code that it must keep. */
const LABELLED =
  /([?&](?:state|code|code_challenge|key|token)=|\bBearer |(?:(?:access|refresh|id|auth)_?token|api[_-]?key|client_secret|code_verifier|password|\bstate)\\?["']?\s?[:=]\s?\\?["']?(?=[\w+/.~-]{12}))[^\s&"'\\,}]+/gi;

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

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
    const leads = new Set([...this.#secrets, ...TOKEN_PREFIXES].map((secret) => literal(secret.slice(0, LEAD))));
    const tokens = `(?:${TOKEN_PREFIXES.map(literal).join("|")})${TOKEN_BODY}`;
    this.#leads = new RegExp([...leads].join("|"));
    this.#whole = new RegExp([tokens, ...this.#secrets.map(literal)].join("|"), "g");
  }

  text(text: string): string {
    return this.#leads.test(text) ? text.replace(this.#whole, MASK) : text;
  }

  log(text: string): string {
    return this.text(text).replace(LABELLED, `$1${MASK}`);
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
    /** The end of what was returned, too short to be suspected yet. */
    let shown = "";
    let held = "";
    const release = (chunk: string, last: boolean): string => {
      // The seam is tested apart, as joining it to the chunk would copy the chunk.
      const seam = shown + chunk.slice(0, LEAD - 1);
      if (!held && !this.#leads.test(seam) && !this.#leads.test(chunk)) {
        shown = (chunk.length < LEAD ? seam : chunk).slice(1 - LEAD);
        return chunk;
      }
      const window = shown + held + chunk;
      const start = shown.length;
      const { text, end } = this.#redactSettled(window, start, last);
      held = window.slice(Math.max(start, end));
      shown = held ? window.slice(end, start) : window.slice(1 - LEAD);
      return text;
    };
    return { push: (chunk) => release(chunk, false), flush: () => (held ? release("", true) : "") };
  }

  /** Redacts `window` from `start` up to `end`, the place where a secret may have begun but not ended. */
  #redactSettled(window: string, start: number, last: boolean): { text: string; end: number } {
    const leads = new RegExp(this.#leads, "g");
    const whole = new RegExp(this.#whole, "y");
    let text = "";
    let copied = start;
    for (let lead = leads.exec(window); lead; lead = leads.exec(window)) {
      if (!last && this.#mayGrow(window.slice(lead.index))) {
        return { text: text + window.slice(copied, lead.index), end: lead.index };
      }
      whole.lastIndex = lead.index;
      if (whole.test(window)) {
        text += window.slice(copied, lead.index) + MASK;
        copied = whole.lastIndex;
      }
      leads.lastIndex = Math.max(whole.lastIndex, lead.index + 1);
    }
    return { text: text + window.slice(copied), end: window.length };
  }

  #mayGrow(tail: string): boolean {
    const begins = (secret: string): boolean => secret.length > tail.length && secret.startsWith(tail);
    const continues = (prefix: string): boolean =>
      tail.startsWith(prefix) && UNFINISHED_BODY.test(tail.slice(prefix.length));
    return this.#secrets.some(begins) || TOKEN_PREFIXES.some((prefix) => begins(prefix) || continues(prefix));
  }
}

export interface RedactedStream {
  /** Returns what is safe to show now. A possible secret is held until it is settled; at most 3 characters of one show. */
  push(chunk: string): string;
  /** Returns what was still held. */
  flush(): string;
}
