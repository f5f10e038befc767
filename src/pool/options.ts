import { inspect } from "node:util";
import { SubagentError } from "../acpclient/errors.js";
import { oneLine } from "../acpclient/text.js";
import { isWire } from "../acpclient/wire-values.js";
import type { PoolOptions } from "./types.js";

export function checkPoolOptions(options: PoolOptions): Required<PoolOptions> {
  checkKeys("the pool's options", options, ["concurrency", "perAgent", "warmIdleMs"]);
  const { concurrency = 4, perAgent = {}, warmIdleMs = 300_000 } = options;
  checkLimit("concurrency", concurrency);
  checkNumber("warmIdleMs", warmIdleMs, 1);
  if (!isWire(perAgent)) throw badOption("perAgent", "an object such as { claude: 2 }", perAgent);
  for (const [agent, limit] of Object.entries(perAgent)) checkLimit(`perAgent.${agent}`, limit);
  return { concurrency, perAgent, warmIdleMs };
}

function checkLimit(name: string, value: number): void {
  const whole = Number.isInteger(value) || value === Number.POSITIVE_INFINITY;
  if (!whole || value < 1) throw badOption(name, "a whole number of at least 1", value);
}

export function checkNumber(name: string, value: number, least: number): void {
  if (typeof value !== "number" || !(value >= least)) throw badOption(name, `a number of at least ${least}`, value);
}

export function checkKeys(what: string, value: unknown, known: string[]): void {
  const hint = `Use an object with any of: ${known.join(", ")}.`;
  if (!isWire(value)) throw new SubagentError("invalid_request", `Expected an object as ${what}.`, hint);
  const unknown = Object.keys(value).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new SubagentError("invalid_request", `Unknown key \`${oneLine(unknown, 60)}\` in ${what}.`, hint);
  }
}

export function badOption(name: string, wanted: string, value: unknown): SubagentError {
  const message = `\`${name}\` must be ${wanted}, not ${oneLine(inspect(value), 60)}.`;
  return new SubagentError("invalid_request", message, `Correct \`${name}\`, or leave it out.`);
}

/** Calls one of the caller's listeners, whose faults must not end a run or the host. */
export function ignoringErrors(listener: () => unknown): void {
  (async () => listener())().catch(() => {});
}
