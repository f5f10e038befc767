import { EFFORT_LEVELS } from "./effort.js";

/** A model's id, label or alias, taken apart. */
export interface ModelName {
  /** The words that tell it from others of its version, sorted: `flash`, `flash lite`, `argon`. */
  family: string;
  /** Such as `[3, 1]`. Empty when the name has none. */
  version: number[];
  brand?: string;
}

const BRANDS = new Set(["gemini", "claude", "gpt"]);
const FILLER = new Set(["preview", "latest", "thinking", "exp", "customtools"]);
const LEVEL = EFFORT_LEVELS.join("|");

/** Whole words only, so that `pro` is not found in an orchestrator's id nor `flash` in `flash-lite`. */
export function parseModelName(text: string): ModelName {
  const words = text
    .toLowerCase()
    .replace(/\[[^[\]=]*(=[^[\]]*)?\]$/, (suffix, settings) => (settings || suffix === "[]" ? "" : suffix))
    .split(/[^\p{L}\p{N}.]+/u)
    .filter(Boolean);
  const isNumber = (word: string): boolean => /^[\d.]+$/.test(word);
  // The first run of short numbers is the version, written `3.1` or `4-6`. Other numbers are dates.
  const version = /(?<=^| )\d\d?([. ]\d\d?)*(?= |$)/.exec(words.join(" "))?.[0];
  const family = words.filter((word) => !isNumber(word) && !BRANDS.has(word) && !FILLER.has(word));
  return {
    family: family.sort().join(" "),
    version: version?.split(/[. ]/).map(Number) ?? [],
    brand: words.find((word) => BRANDS.has(word)),
  };
}

const ANY_SUFFIX = new RegExp(`[\\s_([-](${LEVEL})[)\\]]?$`, "i");
// A bare `-max` or `-ultra` on an offered id is part of the model's name.
const OFFERED_SUFFIX = new RegExp(`-(minimal|low|medium|x?high)$|[([](${LEVEL})[)\\]]$`, "i");

const SETTING = new RegExp(`[[,](?:effort|reasoning)=(${LEVEL})[\\],]`);

/** Splits the effort level off the end of a name, as in `pro-low`, `Pro (Low)`, `gpt-5.5[low]` or `opus[effort=low]`. */
export function splitLevel(text: string, kind: "wanted" | "offered"): { base: string; level?: string } {
  const setting = kind === "offered" && SETTING.exec(text)?.[1];
  if (setting) return { base: text, level: setting };
  const match = (kind === "wanted" ? ANY_SUFFIX : OFFERED_SUFFIX).exec(text);
  if (!match) return { base: text };
  return { base: text.slice(0, match.index).trim(), level: (match[1] ?? match[2])?.toLowerCase() };
}

/** Positive when `a` is newer. A name with no version follows the newest release, so it beats any number. */
export function compareVersions(a: number[], b: number[]): number {
  if (a.length === 0 || b.length === 0) return b.length - a.length;
  for (let place = 0; place < Math.max(a.length, b.length); place++) {
    const difference = (a[place] ?? 0) - (b[place] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}
