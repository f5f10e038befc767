import { inspect } from "node:util";
import { SubagentError } from "../acpclient/errors.js";
import { isBlank, oneLine } from "../acpclient/text.js";
import { isWire } from "../acpclient/wire/values.js";

// These checks run before the agent starts, so a validation library's load time would delay every run.

/** What a value must be, in words, and the test for it. */
export type Expectation = [string, (value: unknown) => boolean];
export type Fields<T> = Record<keyof T, Expectation>;

export const isText = (value: unknown): value is string =>
  typeof value === "string" && !isBlank(value) && !value.includes("\0");
export const isListOf = (value: unknown, test: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(test);
export const isString = (value: unknown): boolean => typeof value === "string" && !value.includes("\0");
export const isStringMap = (value: unknown): boolean =>
  isWire(value) && Object.values(value).every((item) => item === undefined || isString(item));

export const TEXT: Expectation = ["a non-empty string", isText];
export const TEXTS: Expectation = ["a list of non-empty strings", (value) => isListOf(value, isText)];
export const FLAG: Expectation = ["true or false", (value) => typeof value === "boolean"];
export const CALLBACK: Expectation = ["a function", (value) => typeof value === "function"];
export const DURATION: Expectation = [
  "a number of milliseconds above zero",
  (value) => typeof value === "number" && value > 0,
];
export const SIGNAL: Expectation = ["an AbortSignal", (value) => value instanceof AbortSignal];

export const ENV: Expectation = ["an object of strings", isStringMap];

/** Their values are not shown in an error, as they may hold keys. */
const CONFIDENTIAL: ReadonlySet<string> = new Set(["env", "mcpServers"]);

export function invalid(message: string, hint: string): SubagentError {
  return new SubagentError("invalid_request", message, hint);
}

/** Returns the fields that are set. An unknown one is refused: a misspelt limit or rule must not pass unseen. */
export function checkFields<T extends object>(given: T, fields: Record<string, Expectation>, prefix = ""): T {
  if (!isWire(given))
    throw invalid("The options are not an object.", `Pass one with: ${Object.keys(fields).join(", ")}.`);
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (!Object.hasOwn(fields, name)) {
      throw invalid(`\`${prefix}${oneLine(name)}\` is not an option here.`, `Use: ${Object.keys(fields).join(", ")}.`);
    }
    const [wanted, test] = fields[name] as Expectation;
    if (test(value)) continue;
    const got = CONFIDENTIAL.has(name) ? "is malformed" : `cannot be ${oneLine(inspect(value), 80)}`;
    throw invalid(`\`${prefix}${name}\` ${got}.`, `Give ${wanted}.`);
  }
  return Object.fromEntries(entries) as T;
}
