import { stripVTControlCharacters } from "node:util";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROLS = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Removes escape codes, and every control character but tab and newline, so that the text cannot drive a terminal. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROLS, "");
}

/** Plain text on one line of at most `limit` characters. */
export function oneLine(text: string, limit = 200): string {
  const line = plainText(text.slice(0, limit * 8))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > limit ? `${line.slice(0, limit - 1)}…` : line;
}

export function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** Such as `250ms`, `1.5s` or `20m`. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  return ms < 120_000 ? `${Number((ms / 1000).toFixed(1))}s` : `${Number((ms / 60_000).toFixed(1))}m`;
}

/** One word of a POSIX shell's command line, whatever it holds. */
export function quoteForSh(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
