import type { Request } from "../acpclient/request.js";
import { isWire } from "../acpclient/wire/values.js";
import {
  CALLBACK,
  checkFields,
  DURATION,
  ENV,
  type Fields,
  FLAG,
  invalid,
  isListOf,
  isText,
  SIGNAL,
  TEXT,
} from "../request/check-fields.js";
import { PROCESS, SETTINGS } from "../request/check-request.js";
import type { Fallback, PoolOptions, Task, WaitOptions, WarmOptions } from "./types.js";

const MOST_WARM = 64;

const isLimit = (value: unknown): boolean =>
  value === Number.POSITIVE_INFINITY || (Number.isInteger(value) && Number(value) >= 1);

const POOL: Fields<PoolOptions> = {
  concurrency: ["a whole number of at least 1", isLimit],
  perAgent: [
    "whole numbers of at least 1 by name, such as { claude: 2 }",
    (value) => isWire(value) && Object.values(value).every(isLimit),
  ],
  warmIdleMs: DURATION,
  budget: SETTINGS.budget,
  startAhead: ["a whole number, from 0", (value) => value === 0 || isLimit(value)],
  waitForQuotaMs: DURATION,
  state: TEXT,
  retryFailed: FLAG,
};

const WARM: Fields<WarmOptions> = {
  ...PROCESS,
  allow: SETTINGS.allow,
  count: [
    `a whole number from 0 to ${MOST_WARM}`,
    (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MOST_WARM,
  ],
};

const TASK: Fields<Pick<Task, "id" | "fallback" | "onStart">> = {
  id: ["a non-empty string or a whole number", (value) => isText(value) || Number.isSafeInteger(value)],
  fallback: ['a list such as [{ agent: "claude" }, { model: "flash" }]', (value) => isListOf(value, isWire)],
  onStart: CALLBACK,
};

const FALLBACK: Fields<Fallback> = {
  agent: ["an agent's name or an adapter", (value) => typeof value === "string" || isWire(value)],
  model: TEXT,
  effort: TEXT,
  env: ENV,
};

const WAIT: Fields<WaitOptions> = {
  id: TEXT,
  timeoutMs: ["a number of milliseconds", (value) => typeof value === "number" && value >= 0],
  signal: SIGNAL,
};

export function checkPoolOptions(options: PoolOptions): PoolOptions {
  const checked = checkFields(options, POOL);
  if (!checked.retryFailed || checked.state) return checked;
  throw invalid("Without a record of earlier runs there are no failed tasks to try again.", "Set `state` too.");
}

export const checkWarmOptions = (options: WarmOptions): WarmOptions => checkFields(options, WARM);
export const checkWaitOptions = (options: WaitOptions): WaitOptions => checkFields(options, WAIT);

/** Checks what a task adds to a request, and returns the two apart. */
export function splitTask(task: Task): { request: Request; fallback: Fallback[] } {
  if (!isWire(task as unknown))
    throw invalid("The task is not an object.", 'Pass one such as { prompt: "Review src/" }.');
  const { id, fallback = [], onStart, ...request } = task;
  checkFields({ id, fallback, onStart }, TASK);
  return { request, fallback: fallback.map((entry, index) => checkFields(entry, FALLBACK, `fallback[${index}].`)) };
}
