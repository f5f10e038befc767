import { existsSync } from "node:fs";
import { mkdir, realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isInside } from "../acpclient/paths.js";
import type { Env } from "../acpclient/request.js";
import { Git, worktreeError } from "./git.js";
import { findRepository, type Repository, type Snapshot, takeSnapshot } from "./snapshot.js";

/** A worktree that one run works in. */
export interface Checkout {
  repository: Repository;
  path: string;
  /** The counterpart of the caller's folder. */
  cwd: string;
  /** Where git keeps the worktree's HEAD and index. */
  gitFolder: string;
  branch: string;
  base: Snapshot;
}

const ADMIN_TRIES = 5;

/** Makes a worktree and branch from the caller's files. Leaves nothing behind when it fails. */
export async function createCheckout(callerCwd: string, agent: string, signal: AbortSignal): Promise<Checkout> {
  const repository = await findRepository(callerCwd, signal);
  const folder = await worktreesFolder(repository);
  const base = await takeSnapshot(repository, signal);
  // Not a secret: git refuses a name that is taken.
  const id = Math.random().toString(36).slice(2, 10);
  const branch = `subagent-${agent.replace(/\W+/g, "-").slice(0, 30)}-${id}`;
  const path = join(folder, `${basename(repository.root)}-${id}`);
  const cwd = resolve(path, repository.prefix);

  const origin = new Git(repository.root);
  await origin.text("update-ref", `refs/heads/${branch}`, base.commit, "");
  try {
    await administer(origin, "worktree", "add", "--no-checkout", path, branch);
    const gitFolder = await new Git(path).text("rev-parse", "--absolute-git-dir");
    const git = new Git(path, pinnedTo(path, gitFolder), signal);
    await git.text("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD");
    if (!existsSync(cwd)) await createEmptyFolder(origin, repository.prefix, cwd);
    return { repository, path, cwd, gitFolder, branch, base };
  } catch (error) {
    await removeCheckout({ repository, path, branch, base }).catch(() => {});
    throw error;
  }
}

/** Only for a checkout that holds no work. */
export async function removeCheckout(checkout: Omit<Checkout, "cwd" | "gitFolder">): Promise<void> {
  const { repository, path, branch, base } = checkout;
  const origin = new Git(repository.root);
  if (existsSync(path)) await administer(origin, "worktree", "remove", "--force", path);
  await administer(origin, "update-ref", "-d", `refs/heads/${branch}`, base.commit);
}

/** Keeps git in the worktree, whatever `core.worktree` says or the agent has done to the `.git` file. */
export function pinnedTo(path: string, gitFolder: string): Env {
  return { GIT_DIR: gitFolder, GIT_WORK_TREE: path };
}

// Outside the caller's tree, so that its tools never see the copies, and outside the temp folder, which gets emptied.
async function worktreesFolder({ root }: Repository): Promise<string> {
  const { SUBAGENT_WORKTREES, XDG_DATA_HOME } = process.env;
  const data = XDG_DATA_HOME || join(homedir(), ".local", "share");
  const folder = resolve(SUBAGENT_WORKTREES || join(data, "acp-subagents", "worktrees"));
  const hint = "Set SUBAGENT_WORKTREES to a writable folder outside the repository.";
  if (isInside(root, folder))
    throw worktreeError(`The folder for worktrees, ${folder}, is inside the repository.`, hint);
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: Error) => {
    throw worktreeError(`Cannot create the folder for worktrees: ${error.message}`, hint);
  });
  return realpath(folder);
}

// These commands read every worktree's records and take shared locks, so they fail now and then beside another run.
async function administer(git: Git, ...args: string[]): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await git.text(...args);
      return;
    } catch (error) {
      if (tries === ADMIN_TRIES) throw error;
      await sleep(Math.random() * 50 * tries);
    }
  }
}

// Git keeps no empty folder, and no ignored one.
async function createEmptyFolder(origin: Git, prefix: string, cwd: string): Promise<void> {
  if (await origin.text("check-ignore", "--", `./${prefix}`).catch(() => "")) {
    throw worktreeError(
      `Git ignores ${prefix}, so a worktree would hold none of its files.`,
      "Point `cwd` at a folder that git tracks, or run without `worktree`.",
    );
  }
  await mkdir(cwd, { recursive: true });
}
