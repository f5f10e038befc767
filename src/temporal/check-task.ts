// Both ends check a task: the client, so that no key gets into a history, and the worker, which trusts no client.
import { isAbsolute, normalize } from "node:path";
import { contentOf } from "../acpclient/turn/blocks.js";
import { isWire } from "../acpclient/wire/values.js";
import { custom, type Task, validateTask } from "../index.js";
import { checkFields, DURATION, type Fields, FLAG, invalid, isListOf, isText, TEXT } from "../request/check-fields.js";
import { checkRequest } from "../request/check-request.js";
import type { RemoteTask } from "./contract.js";

/** What only whoever starts a worker sets, and with what. */
const THE_WORKERS: Record<string, string> = {
  command: "--command",
  env: "--env",
  mcpServers: "the agent's own settings",
  authMethod: "the agent's own settings",
  record: "`subagent run --record`",
  copy: "--worktree-copy",
  setup: "--worktree-setup",
};

const isAttachment = (item: unknown): boolean =>
  isWire(item) && isText(item.name) && isText(item.mimeType) && typeof item.base64 === "string";

/** Where a remote task differs from a pool's. */
const OWN: Partial<Fields<RemoteTask>> = {
  agent: TEXT,
  cwd: TEXT,
  repository: TEXT,
  revision: ["a branch, a tag or a commit", (value) => isText(value) && /^(?![-+])[^\s:*?[\\]+$/.test(value)],
  sandbox: ["true or false. Its walls are the worker's to set", FLAG[1]],
  attachments: ["a list of { name, mimeType, base64 }", (value) => isListOf(value, isAttachment)],
  waitForQuotaMs: DURATION,
};

const ANY_AGENT = custom({ command: ["-"] });

export function checkRemoteTask(given: unknown): RemoteTask {
  if (!isWire(given)) throw invalid("The task is not an object.", 'Pass one such as { agent: "agy", prompt: "Hi" }.');
  // Other languages' SDKs write null where they have no value.
  const fields = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  const task = Object.fromEntries(fields) as unknown as RemoteTask;
  const own = fields.filter(([name]) => Object.hasOwn(OWN, name));
  const { fallback, ...rest } = Object.fromEntries(fields.filter((field) => !own.includes(field)));
  for (const part of [rest, rest.worktree, ...[fallback].flat()].filter(isWire)) {
    const name = Object.keys(THE_WORKERS).find((one) => part[one] !== undefined);
    if (name) throw invalid(`A task for a worker cannot set \`${name}\`.`, `Use ${THE_WORKERS[name]} on the worker.`);
  }
  checkFields(Object.fromEntries(own), OWN);
  if (!task.agent) throw invalid("`agent` is missing.", "Name one that the worker offers.");
  const unnamed = (entry: unknown): unknown =>
    isWire(entry) && isText(entry.agent) ? { ...entry, agent: ANY_AGENT } : entry;
  const others = Array.isArray(fallback) ? fallback.map(unnamed) : fallback;
  validateTask(ANY_AGENT, { ...rest, fallback: others, cwd: "/" } as Task);
  checkRepository(task);
  return task;
}

function checkRepository({ repository, revision, cwd = ".", worktree = true }: RemoteTask): void {
  if (repository === undefined) {
    if (revision !== undefined) throw invalid("`revision` needs a `repository`.", "Add one, or use `worktree.base`.");
    return;
  }
  if (/^https?:\/\/[^/]*(@|.*\?)|:\/\/[^/]*:[^/]*@/i.test(repository)) {
    const hint = "Give its plain address, and give the workers a credential helper or an SSH key.";
    throw invalid("`repository` holds a user or a key, which would stay in Temporal's history.", hint);
  }
  if (isAbsolute(cwd) || normalize(cwd).split(/[/\\]/).includes("..")) {
    throw invalid("With `repository`, `cwd` is a folder inside it.", 'Give one from its top, such as "packages/api".');
  }
  if (worktree !== true) {
    throw invalid("With `repository`, a task always gets a new worktree.", "Leave out `worktree`, and use `revision`.");
  }
}

/** The attachments of a request, as they travel. */
export async function inlined(attachments: unknown, cwd: string): Promise<RemoteTask["attachments"]> {
  const checked = checkRequest({ prompt: "-", cwd, attachments } as Task).attachments ?? [];
  return (await Promise.all(checked.map(contentOf))).map(({ name, mimeType = "application/octet-stream", bytes }) => ({
    name,
    mimeType,
    base64: bytes.toString("base64"),
  }));
}
