import { InvalidArgumentError } from "commander";
import type { Budget } from "../index.js";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Reads `90s`, `20m` or `1h30m` as milliseconds. */
export function parseDuration(text: string): number {
  const part = /(\d+(?:\.\d+)?)\s*(ms|s|m|h)\s*/gy;
  const parts = [...text.trim().toLowerCase().matchAll(part)];
  const ms = parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  if (ms > 0 && parts.map(([whole]) => whole).join("").length === text.trim().length) return ms;
  throw new InvalidArgumentError("Give a duration above zero with its unit, such as 90s or 20m.");
}

export function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above zero.");
}

/** For a value that the library checks. */
export function parseNumber(text: string): number {
  return Number(text.trim() || Number.NaN);
}

/** Reads `toolCalls=200,costUsd=2.5`, on top of an earlier use of the flag. The library checks the names. */
export function parseBudget(text: string, earlier: Budget = {}): Budget {
  const caps = text.split(",").map((part) => /^\s*([a-z]+)\s*=\s*(\d+(?:\.\d+)?)\s*$/i.exec(part));
  if (caps.includes(null)) throw new InvalidArgumentError("Give caps such as toolCalls=200,tokens=500000,costUsd=2.5.");
  return { ...earlier, ...Object.fromEntries(caps.map((cap) => [cap?.[1], Number(cap?.[2])])) };
}

/** For an option that may be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
