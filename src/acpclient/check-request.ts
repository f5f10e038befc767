import { realpathSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { inspect } from "node:util";
import { SubagentError } from "./errors.js";
import { formatSize, LIMITS } from "./limits.js";
import { compileOutput } from "./output/index.js";
import type {
  Attachment,
  ProcessOptions,
  Request,
  Rules,
  SessionOptions,
  TurnRequest,
  TurnSettings,
} from "./request.js";
import { oneLine } from "./text.js";
import { isWire } from "./wire-values.js";

// These checks run before the agent starts, so a validation library's load time would delay every run.

export type CheckedSessionOptions = SessionOptions & { cwd: string };
export type CheckedRequest = Request & { cwd: string };

/** What a value must be, in words, and the test for it. */
type Expectation = [string, (value: unknown) => boolean];
type Fields<T> = Record<keyof T, Expectation>;

const isText = (value: unknown): value is string =>
  typeof value === "string" && /\S/.test(value) && !value.includes("\0");
const isListOf = (value: unknown, test: (item: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(test);
const isString = (value: unknown): boolean => typeof value === "string" && !value.includes("\0");
const isStringMap = (value: unknown): boolean =>
  isWire(value) && Object.values(value).every((item) => item === undefined || isString(item));
const isLevel = (value: unknown): boolean => value === "read" || value === "edit" || value === "all";

function isAttachment(item: unknown): boolean {
  if (!isWire(item)) return isText(item);
  return (
    isText(item.name) && isText(item.mimeType) && (typeof item.data === "string" || item.data instanceof Uint8Array)
  );
}

function isMcpServer(item: unknown): boolean {
  if (!isWire(item) || !isText(item.name)) return false;
  const { command, args = [], env = {}, url, type = "http", headers = {} } = item;
  if ("command" in item) return isText(command) && isListOf(args, isString) && isStringMap(env);
  return isText(url) && URL.canParse(url) && (type === "http" || type === "sse") && isStringMap(headers);
}

const TEXT: Expectation = ["a non-empty string", isText];
const TEXTS: Expectation = ["a list of non-empty strings", (value) => isListOf(value, isText)];
const FLAG: Expectation = ["true or false", (value) => typeof value === "boolean"];
const CALLBACK: Expectation = ["a function", (value) => typeof value === "function"];
const DURATION: Expectation = [
  "a number of milliseconds above zero",
  (value) => typeof value === "number" && value > 0,
];
const SIGNAL: Expectation = ["an AbortSignal", (value) => value instanceof AbortSignal];

const RULES: Fields<Rules> = {
  level: ['"read", "edit" or "all"', isLevel],
  commands: TEXTS,
  readFolders: TEXTS,
  editFolders: TEXTS,
  fetch: FLAG,
  mcpTools: [
    'a list of names such as "server/tool"',
    (value) => isListOf(value, (item) => isText(item) && /.\/./.test(item)),
  ],
};

const SETTINGS: Fields<TurnSettings> = {
  model: TEXT,
  effort: TEXT,
  allow: ['"read", "edit", "all" or an object of rules', (value) => isLevel(value) || isWire(value)],
  onPermission: CALLBACK,
  onQuestion: CALLBACK,
  timeoutMs: DURATION,
  idleTimeoutMs: DURATION,
  toolTimeoutMs: DURATION,
  cancelTimeoutMs: DURATION,
};

const PROCESS: Fields<ProcessOptions> = {
  cwd: TEXT,
  env: ["an object of strings", isStringMap],
  startTimeoutMs: DURATION,
  shutdownTimeoutMs: DURATION,
  record: TEXT,
};

const SESSION: Fields<SessionOptions> = {
  ...PROCESS,
  ...SETTINGS,
  resume: TEXT,
  mcpServers: [
    "a list of { name, command, args?, env? } or { name, url, headers? }",
    (value) => isListOf(value, isMcpServer),
  ],
  signal: SIGNAL,
};

const TURN: Fields<TurnRequest> = {
  ...SETTINGS,
  prompt: ["a string", (value) => typeof value === "string"],
  attachments: ["a list of paths or { name, mimeType, data }", (value) => isListOf(value, isAttachment)],
  schema: ["a JSON Schema or a Zod schema", (value) => isWire(value) || typeof value === "function"],
  schemaRetries: [
    "a whole number from 0 to 10",
    (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= 10,
  ],
  signal: SIGNAL,
};

const REQUEST: Fields<Request> = { ...SESSION, ...TURN, worktree: FLAG };

/** Their values are not shown in an error, as they may hold keys. */
const CONFIDENTIAL: ReadonlySet<string> = new Set(["env", "mcpServers"]);

function invalid(message: string, hint: string): SubagentError {
  return new SubagentError("invalid_request", message, hint);
}

/** Returns the fields that are set. An unknown one is refused: a misspelt limit or rule must not pass unseen. */
function checkFields<T extends object>(given: T, fields: Record<string, Expectation>, prefix = ""): T {
  if (!isWire(given)) throw invalid("The request is not an object.", 'Pass one such as { prompt: "Review src/" }.');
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
  if (isWire(given.allow)) checkFields(given.allow, RULES, "allow.");
  return Object.fromEntries(entries) as T;
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

function withFolders<T extends ProcessOptions>(options: T): T & { cwd: string } {
  const cwd = resolve(options.cwd ?? ".");
  const entry = statOf(cwd);
  if (!entry?.isDirectory()) {
    throw invalid(
      entry ? `${cwd} is not a folder.` : `The folder ${cwd} does not exist.`,
      "Give an existing one as `cwd` (--cwd).",
    );
  }
  return { ...options, cwd: realpathSync.native(cwd), ...(options.record && { record: resolve(options.record) }) };
}

function checkAttachments(attachments: Attachment[], cwd: string): Attachment[] {
  const resolved = attachments.map((item) => (typeof item === "string" ? resolve(cwd, item) : item));
  const sizes = resolved.map((item) => {
    if (typeof item !== "string") return Buffer.byteLength(item.data);
    const entry = statOf(item);
    if (entry?.isFile()) return entry.size;
    throw invalid(`The attachment ${item} ${entry ? "is not a file" : "does not exist"}.`, "Give the path of a file.");
  });
  if (sizes.reduce((sum, size) => sum + size, 0) <= LIMITS.attachments) return resolved;
  throw invalid(`The attachments exceed ${formatSize(LIMITS.attachments)}.`, "Name their paths in the prompt instead.");
}

function withContent<T extends TurnRequest>(request: T, cwd: string): T {
  const { prompt = "", attachments, schema } = request;
  if (!/\S/.test(prompt)) throw invalid("The prompt is empty.", "Say what the agent should do.");
  if (prompt.length > LIMITS.prompt) {
    throw invalid(`The prompt exceeds ${formatSize(LIMITS.prompt)}.`, "Put the material in a file and name its path.");
  }
  if (schema) compileOutput(schema);
  return attachments ? { ...request, attachments: checkAttachments(attachments, cwd) } : request;
}

/** Throws `invalid_request`, or returns a copy with real, absolute paths. */
export function checkRequest(request: Request): CheckedRequest {
  const checked = withFolders(checkFields(request, REQUEST));
  return withContent(checked, checked.cwd);
}

export function checkSessionOptions(options: SessionOptions): CheckedSessionOptions {
  return withFolders(checkFields(options, SESSION));
}

/** A turn of an open session, with the session's settings where it has none of its own. */
export function checkTurn(request: TurnRequest, session: CheckedSessionOptions): TurnRequest {
  return withContent({ ...session, ...checkFields(request, TURN) }, session.cwd);
}
