import { existsSync, statSync, symlinkSync } from "node:fs";
import { mkdir, realpath, utimes } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { messageOf, type SubagentError } from "../acpclient/errors.js";
import { LIMITS, toolTimeoutOf } from "../acpclient/limits.js";
import { isInside } from "../acpclient/paths.js";
import { runInShell } from "../acpclient/process/shell.js";
import type { Env, WorktreeOptions } from "../acpclient/request.js";
import { formatDuration, oneLine } from "../acpclient/text.js";
import { withDeadline } from "../acpclient/waiting.js";
import { copyDependencies, copyIncluded, findDependencies } from "./carry.js";
import { save } from "./changes.js";
import { Git, worktreeError } from "./git.js";
import {
  amend,
  type Checkout,
  commonFolderOf,
  gitFolderOf,
  gitIn,
  SNAPSHOT_MESSAGE,
  store,
  worktreesHome,
} from "./record.js";
import { LONG_AGO, removeCheckout } from "./remove.js";
import { changesBetween, randomId, stage, withIndexCopy } from "./staging.js";
import { variablesIn } from "./variables.js";

/** The caller's checkout. */
interface Repository {
  root: string;
  /** From `root` to the caller's folder. */
  prefix: string;
  gitFolder: string;
}

export interface Order extends WorktreeOptions {
  /** By default a new one. */
  id?: string;
  cwd: string;
  /** For `setup`. */
  env?: Env;
  agent?: string;
  task?: string;
  /** The dependencies are copied now, as they are for `setup`. Otherwise each run provides them. */
  hasCopies?: boolean;
  signal: AbortSignal;
}

const HINT = "Mend `worktree.setup`.";
/** Smaller leftovers can wait for git's own clean-up. */
const BYTES_WORTH_PRUNING = 256 << 10;

/** Makes a worktree and branch. Leaves nothing when it fails. */
export async function createCheckout(order: Order): Promise<Checkout> {
  const { agent, task, signal } = order;
  const repository = await findRepository(order.cwd, signal);
  const { root, prefix } = repository;
  const folder = await worktreesFolder(root);
  const origin = new Git(root, {}, signal);
  const [{ nested, isNew, ...base }, found] = await Promise.all([
    startOf(order, origin, repository),
    order.dependencies === false ? { dependencies: [], notices: [] } : findDependencies(origin, root),
  ]);
  const leftOut = nested.map((name) => `${name} is a repository of its own, so the worktree goes without it.`);
  // Not a secret: git refuses a name that is taken.
  const { id = randomId() } = order;
  const branch = ["subagent", agent?.replace(/\W+/g, "-").slice(0, 30), id].filter(Boolean).join("-");
  const path = join(folder, `${basename(root)}-${id}`);
  const checkout: Checkout = {
    ...{ id, branch, path, gitFolder: "", origin: root, prefix, base, agent, task },
    ...{ dependencies: found.dependencies, copied: [], notices: [...found.notices, ...leftOut], createdAt: "" },
  };

  await new Git(root).text("update-ref", `refs/heads/${branch}`, base.commit, "");
  try {
    await new Git(root).administer("worktree", "add", "--no-checkout", path, branch);
    checkout.gitFolder = await new Git(path).text("rev-parse", "--absolute-git-dir");
    // git-crypt looks for its keys in each worktree's own folder.
    const keys = join(repository.gitFolder, "git-crypt");
    if (existsSync(keys)) symlinkSync(await realpath(keys), join(checkout.gitFolder, "git-crypt"), "junction");
    const git = gitIn(checkout, signal);
    [checkout.needsPruning] = await Promise.all([
      isNew && backdateObjects(git, checkout),
      git.text("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD"),
    ]);
    checkout.dependencies = checkout.dependencies.filter(
      (name) => existsSync(join(path, name, "..")) && !existsSync(join(path, name)),
    );
    await copyIncluded(origin, checkout, order.copy ?? []);
    if (!existsSync(resolve(path, prefix))) await createEmptyFolder(origin, prefix, resolve(path, prefix));
    store(Object.assign(checkout, { createdAt: new Date().toISOString() }));
    if (order.hasCopies || order.setup !== undefined) await copyDependencies(checkout, signal);
    if (order.setup !== undefined) await setUp(checkout, order.setup, order);
    return checkout;
  } catch (error) {
    await removeCheckout(checkout).catch(() => {});
    throw error;
  }
}

/** Brings a worktree that nobody has worked in to where a new one would start. */
export async function catchUp(checkout: Checkout, order: Order): Promise<void> {
  const origin = new Git(checkout.origin, {}, order.signal);
  const gitFolder = gitFolderOf(checkout.origin) ?? commonFolderOf(checkout);
  const { commit, tree, isNew } = await startOf(order, origin, { gitFolder });
  if (isNew ? tree === checkout.base.tree : commit === checkout.base.commit) return;
  await new Git(checkout.origin).text("update-ref", `refs/heads/${checkout.branch}`, commit);
  await gitIn(checkout).text("read-tree", "--reset", "-u", "HEAD");
  amend(checkout, { base: { commit, tree } });
  if (isNew && (await backdateObjects(gitIn(checkout), checkout))) amend(checkout, { needsPruning: true });
}

async function findRepository(cwd: string, signal: AbortSignal): Promise<Repository> {
  const lines = await new Git(cwd, {}, signal)
    .text("rev-parse", "--show-toplevel", "--show-prefix", "--absolute-git-dir")
    .catch((error) => {
      if (!/not a git repository|must be run in a work tree/.test(messageOf(error))) throw error;
      throw worktreeError(
        `A worktree needs a git repository, and ${cwd} is not inside one's working tree.`,
        "Point `cwd` at a repository, run `git init`, or run without `worktree`.",
      );
    });
  const [root = "", prefix = "", gitFolder = ""] = lines.split("\n");
  return { root: resolve(root), prefix, gitFolder };
}

type Start = Checkout["base"] & { isNew?: boolean; nested: string[] };

function startOf({ base }: Order, origin: Git, { gitFolder }: Pick<Repository, "gitFolder">): Promise<Start> {
  return base === undefined ? takeSnapshot(origin, gitFolder) : resolveBase(origin, base);
}

/** The caller's files as a commit: HEAD itself if nothing differs. */
function takeSnapshot(origin: Git, gitFolder: string): Promise<Start> {
  return withIndexCopy(origin, gitFolder, async (git) => {
    const [nested, heads] = await Promise.all([
      stage(git),
      git.text("rev-parse", "--revs-only", "HEAD", "HEAD^{tree}"),
    ]);
    const [head = "", headTree] = heads.split("\n");
    const tree = await git.text("write-tree");
    if (tree === headTree) return { commit: head, tree, nested };
    return { commit: await git.commit(tree, [head], SNAPSHOT_MESSAGE), tree, isNew: true, nested };
  });
}

async function resolveBase(git: Git, name: string): Promise<Start> {
  const commit = await git.text("rev-parse", "--verify", "--end-of-options", `${name}^{commit}`).catch(() => {
    throw worktreeError(
      `The base "${oneLine(name)}" is no commit of this repository.`,
      "Name a branch, a tag or a commit.",
    );
  });
  return { commit, tree: await git.text("rev-parse", `${commit}^{tree}`), nested: [] };
}

/**
 * Lets the objects of a large snapshot be pruned once the worktree is gone, without touching any other. Git prunes only
 * what nothing refers to, and makes an object young again whenever somebody writes it anew.
 */
async function backdateObjects(git: Git, checkout: Checkout): Promise<boolean> {
  const { commit, tree } = checkout.base;
  const changes = await changesBetween(git, "--root", commit, "-t", "--no-commit-id");
  const files = [commit, tree, ...changes.map(({ after }) => after.id)]
    .map((id) => join(commonFolderOf(checkout), "objects", id.slice(0, 2), id.slice(2)))
    .filter((file) => existsSync(file));
  if (files.reduce((sum, file) => sum + statSync(file).size, 0) < BYTES_WORTH_PRUNING) return false;
  for (const file of files) await utimes(file, LONG_AGO, LONG_AGO).catch(() => {});
  return true;
}

async function setUp(checkout: Checkout, line: string, { env, signal }: Order): Promise<void> {
  const given = { ...process.env, ...env };
  const options = { cwd: checkout.path, env: { ...given, ...variablesIn(checkout, given) } };
  const name = `The setup ${JSON.stringify(line)}`;
  const overdue = (): SubagentError =>
    worktreeError(`${name} did not end within ${formatDuration(LIMITS.timeoutMs)}.`, HINT);
  const { failure, output } = await withDeadline(signal, LIMITS.timeoutMs, overdue, (limited) =>
    runInShell(line, { ...options, signal: limited, silenceMs: toolTimeoutOf({}) }),
  );
  if (failure) throw worktreeError(`${name} ${failure}:\n${output.slice(-1500)}`, HINT);
  const base = await save(checkout, "Changes by the setup of a subagent run");
  amend(checkout, { base, createdAt: new Date().toISOString() });
}

// Outside the caller's tree, so that its tools never see the copies, and outside the temp folder, which gets emptied.
async function worktreesFolder(root: string): Promise<string> {
  const folder = worktreesHome();
  const hint = "Set SUBAGENT_WORKTREES to a writable folder outside the repository.";
  if (isInside(root, folder))
    throw worktreeError(`The folder for worktrees, ${folder}, is inside the repository.`, hint);
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error: Error) => {
    throw worktreeError(`Cannot create the folder for worktrees: ${error.message}`, hint);
  });
  return realpath(folder);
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
