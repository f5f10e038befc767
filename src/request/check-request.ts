import { realpathSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { formatSize, LIMITS } from "../acpclient/limits.js";
import { isHost } from "../acpclient/process/sandbox/runtime.js";
import type {
  Attachment,
  Budget,
  CheckedRequest,
  CheckedSessionOptions,
  CheckedTurn,
  ProcessOptions,
  Request,
  Rules,
  SandboxOptions,
  SessionOptions,
  TurnRequest,
  TurnSettings,
  WorktreeOptions,
  WorktreeRef,
} from "../acpclient/request.js";
import { LEVELS } from "../acpclient/request.js";
import { isBlank } from "../acpclient/text.js";
import { isWire } from "../acpclient/wire/values.js";
import {
  CALLBACK,
  checkFields,
  DURATION,
  ENV,
  type Expectation,
  type Fields,
  FLAG,
  invalid,
  isListOf,
  isString,
  isStringMap,
  isText,
  SIGNAL,
  TEXT,
  TEXTS,
} from "./check-fields.js";
import { checkTools } from "./check-tools.js";
import { reviewBySchema } from "./schema/index.js";

const isLevel = (value: unknown): boolean => LEVELS.some((level) => level === value);
const LEVEL = `one of "${LEVELS.join('", "')}"`;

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

const RULES: Fields<Rules> = {
  level: [LEVEL, isLevel],
  commands: TEXTS,
  review: FLAG,
  readFolders: TEXTS,
  editFolders: TEXTS,
  fetch: FLAG,
  mcpTools: [
    'a list of names such as "server/tool"',
    (value) => isListOf(value, (item) => isText(item) && /.\/./.test(item)),
  ],
};

function isAllow(value: unknown): boolean {
  return isLevel(value) || (isWire(value) && Boolean(checkFields(value, RULES, "allow.")));
}

const COUNT: Expectation = ["a whole number, from 0", (value) => Number.isInteger(value) && Number(value) >= 0];
const AMOUNT: Expectation = ["a number above zero", (value) => Number.isFinite(value) && Number(value) > 0];
const BUDGET: Fields<Budget> = { toolCalls: COUNT, tokens: AMOUNT, costUsd: AMOUNT };

export const SETTINGS: Fields<TurnSettings> = {
  model: TEXT,
  effort: TEXT,
  allow: [`${LEVEL}, or an object of rules`, isAllow],
  onPermission: CALLBACK,
  onQuestion: CALLBACK,
  budget: [
    "an object with toolCalls, tokens or costUsd",
    (value) => isWire(value) && Boolean(checkFields(value, BUDGET, "budget.")),
  ],
  timeoutMs: DURATION,
  idleTimeoutMs: DURATION,
  toolTimeoutMs: DURATION,
  cancelTimeoutMs: DURATION,
};

const SANDBOX: Fields<SandboxOptions> = {
  read: TEXTS,
  write: TEXTS,
  hide: TEXTS,
  network: [
    'a list of hosts such as "example.com", "*.example.com" or "127.0.0.1:5432"',
    (value) => isListOf(value, (item) => isText(item) && isHost(item)),
  ],
};

export const PROCESS: Fields<ProcessOptions> = {
  cwd: TEXT,
  env: ENV,
  sandbox: [
    "true, false, or an object with read, write, hide or network",
    (value) => typeof value === "boolean" || (isWire(value) && Boolean(checkFields(value, SANDBOX, "sandbox."))),
  ],
  trust: FLAG,
  authMethod: TEXT,
  startTimeoutMs: DURATION,
  shutdownTimeoutMs: DURATION,
  record: TEXT,
};

export const WORKTREE: Fields<WorktreeOptions> = { base: TEXT, copy: TEXTS, setup: TEXT, dependencies: FLAG };

const RETRIES: Fields<TurnRequest>["schemaRetries"] = [
  "a whole number from 0 to 10",
  (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= 10,
];

const SESSION: Fields<SessionOptions> = {
  ...PROCESS,
  ...SETTINGS,
  worktree: [
    "true, false, a worktree, or an object with base, copy, setup or dependencies",
    (value) =>
      typeof value === "boolean" ||
      (isWire(value) && (isText(value.id) || Boolean(checkFields(value, WORKTREE, "worktree.")))),
  ],
  instructions: [
    `text of up to ${formatSize(LIMITS.prompt)}`,
    (value) => isText(value) && value.length <= LIMITS.prompt,
  ],
  tools: [
    "tools by name, each as { description, input, run }",
    (value) => isWire(value) && Object.values(value).every(isWire),
  ],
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
  schemaRetries: RETRIES,
  check: ["a command line or a function", (value) => isText(value) || typeof value === "function"],
  checkRetries: RETRIES,
  signal: SIGNAL,
};

const REQUEST: Fields<Request> = { ...SESSION, ...TURN, apply: FLAG };

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

function withFolders<T extends SessionOptions>(options: T): T & { cwd: string } {
  const cwd = resolve(options.cwd ?? (options.worktree as WorktreeRef | undefined)?.cwd ?? ".");
  const entry = statOf(cwd);
  if (!entry?.isDirectory()) {
    throw invalid(
      entry ? `${cwd} is not a folder.` : `The folder ${cwd} does not exist.`,
      "Give an existing one as `cwd`.",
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

function withContent<T extends TurnRequest>(request: T, cwd: string): T & CheckedTurn {
  const { prompt = "", attachments, schema, schemaRetries = LIMITS.schemaRetries } = request;
  if (isBlank(prompt)) throw invalid("The prompt is empty.", "Say what the agent should do.");
  if (prompt.length > LIMITS.prompt) {
    throw invalid(`The prompt exceeds ${formatSize(LIMITS.prompt)}.`, "Put the material in a file and name its path.");
  }
  const review = schema && reviewBySchema(schema, schemaRetries);
  return { ...request, review, attachments: attachments && checkAttachments(attachments, cwd) };
}

/** Throws `invalid_request`, or returns a copy with real, absolute paths. */
export function checkRequest(request: Request): CheckedRequest {
  const checked = withFolders(checkFields(request, REQUEST));
  if (checked.apply && checked.worktree === false) {
    throw invalid("`apply` needs a worktree.", "Leave out `apply` to have the agent work in your own files.");
  }
  return { ...withContent(checked, checked.cwd), hostTools: checkTools(checked) };
}

export function checkSessionOptions(options: SessionOptions): CheckedSessionOptions {
  const checked = withFolders(checkFields(options, SESSION));
  return { ...checked, hostTools: checkTools(checked) };
}

/** A turn of an open session, with the session's settings where it has none of its own. */
export function checkTurn(request: TurnRequest, session: CheckedSessionOptions): CheckedTurn {
  return withContent({ ...session, ...checkFields(request, TURN) }, session.cwd);
}
