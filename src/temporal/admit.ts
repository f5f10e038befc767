// Holds a task against the worker's ceiling, and makes a task for the pool of it.
import { isAbsolute } from "node:path";
import { rulesOf } from "../acpclient/permissions/policy.js";
import { chooseMeans } from "../acpclient/process/sandbox/choose.js";
import { reachOf } from "../acpclient/process/sandbox/reach.js";
import type { Bounds } from "../ceiling/ceiling.js";
import { type AgentRef, type Budget, oneLine, openWorktree, type Task, type WorktreeOptions } from "../index.js";
import { invalid } from "../request/check-fields.js";
import { Mirror } from "../worktree/mirror.js";
import type { RemoteTask } from "./contract.js";

export interface WorkerBounds extends Bounds {
  /** Addresses that a task may name. One that ends in `/*` stands for all below it. */
  repositories: string[];
}

export interface Admitted {
  agent: AgentRef;
  request: Task;
  /** What its `revision` stands for. */
  commit?: string;
}

const lower = (wanted?: number, most?: number): number | undefined =>
  wanted === undefined || most === undefined ? (wanted ?? most) : Math.min(wanted, most);

/** A later try passes the `commit` of the first. */
export async function admit(
  task: RemoteTask,
  bounds: WorkerBounds,
  signal: AbortSignal,
  commit?: string,
): Promise<Admitted> {
  const { ceiling, settings, work } = bounds;
  const { agent: name, repository, revision, attachments, fallback, waitForQuotaMs: _, ...fields } = task;
  const agent = ceiling.agent(name);
  const mirror = repository === undefined ? undefined : Mirror.of(addressOf(repository, bounds));
  const cwd = mirror?.folder(task.cwd) ?? ceiling.folder(task.cwd);
  const allow = rulesOf(task.allow);
  const most = ceiling.admit(allow, cwd, Boolean(mirror) || typeof task.worktree === "object");
  const check = ceiling.check(task.check, allow, work.check, most);
  const caps = Object.keys({ ...settings.budget, ...task.budget }) as (keyof Budget)[];
  const request: Task = {
    ...{ ...fields, cwd, allow, check, env: settings.env, ...wallsFor(task, bounds, most.level) },
    checkRetries: lower(task.checkRetries, work.checkRetries),
    timeoutMs: lower(task.timeoutMs, settings.timeoutMs),
    idleTimeoutMs: lower(task.idleTimeoutMs, settings.idleTimeoutMs),
    budget: Object.fromEntries(caps.map((cap) => [cap, lower(task.budget?.[cap], settings.budget?.[cap])])),
    attachments: attachments?.map(({ name, mimeType, base64 }) => ({
      name,
      mimeType,
      data: Buffer.from(base64, "base64"),
    })),
    fallback: fallback?.map((entry) => ({ ...entry, agent: ceiling.agent(entry.agent ?? name), env: settings.env })),
  };
  if (!mirror) return { agent, request: { ...request, worktree: await worktreeFor(task, bounds) } };
  const base = await mirror.fetch(commit ?? revision, task.cwd, signal);
  const worktree = { ...(work.worktree as WorktreeOptions), base };
  return { agent, request: { ...request, worktree, apply: undefined }, commit: base };
}

function addressOf(repository: string, { repositories, ceiling }: WorkerBounds): string {
  const isBelow = (start: string): boolean =>
    repository.startsWith(start) && /^(\/[\w~-][\w.~-]*)+$/.test(repository.slice(start.length));
  if (repositories.some((one) => one === repository || (one.endsWith("/*") && isBelow(one.slice(0, -2)))))
    return repository;
  if (isAbsolute(repository) && ceiling.holds(repository)) return ceiling.folder(repository);
  const hint = "Whoever starts the worker can add it, with --repository.";
  throw invalid(`The repository ${oneLine(repository)} is not offered.`, hint);
}

function wallsFor(task: RemoteTask, { settings }: Bounds, most: unknown): Pick<Task, "sandbox" | "trust"> {
  const isFree = most === "all" && !settings.sandbox;
  const refuse = (what: string, flag: string): Error =>
    invalid(`${what} is above this server's ceiling.`, `Only the user can raise it, with ${flag}.`);
  if (task.trust && !settings.trust && !isFree) throw refuse("`trust`", "--trust");
  if (task.sandbox === false && settings.sandbox !== false && !isFree)
    throw refuse("Going without a sandbox", "--no-sandbox");
  // `workspace` lets a task name any command, but only for a sandbox.
  const insists = task.sandbox || (most === "workspace" && runsCommands(task));
  return {
    sandbox: insists ? settings.sandbox || true : (task.sandbox ?? settings.sandbox),
    trust: task.trust ?? settings.trust,
  };
}

async function worktreeFor({ worktree, apply }: RemoteTask, { ceiling, work }: Bounds): Promise<Task["worktree"]> {
  if (apply && !ceiling.landing)
    throw invalid("`apply` is above this server's ceiling.", "Only the user can raise it, with --allow.");
  if (typeof worktree !== "object" || !("id" in worktree)) {
    return worktree || apply ? { ...(work.worktree as WorktreeOptions), ...(worktree as WorktreeOptions) } : undefined;
  }
  // Another task may have changed more in it than this one may.
  if (apply) throw invalid("A worker applies only a task's own new worktree.", "Apply that one on the worker.");
  const named = await openWorktree(worktree.id);
  if (ceiling.covers(named)) return named;
  throw invalid(`The worktree ${named.id} is of no folder that is offered.`, "Leave out `worktree.id`.");
}

function runsCommands({ allow, check }: Pick<Task, "allow" | "check">): boolean {
  const { commands, review, level } = rulesOf(allow);
  return Boolean(check || commands?.length || review) || level === "workspace";
}

/** Whether a task can change nothing but a worktree of its own, so that a new start repeats no effect. */
export function isConfined(request: Task): boolean {
  const { level, mcpTools } = rulesOf(request.allow);
  if (level === "all" || mcpTools?.length || request.apply) return false;
  const isOwn = Boolean(request.worktree) && !("id" in Object(request.worktree));
  const isKeptIn = reachOf(request).write.every((folder) => isOwn && /^(?![~/\\]|\w:)(?!.*\.\.)/.test(folder));
  return isKeptIn && (!runsCommands(request) || chooseMeans(request, []) !== undefined);
}
