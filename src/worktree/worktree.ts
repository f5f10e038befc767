import { resolve } from "node:path";
import { Policy } from "../acpclient/permissions/policy.js";
import type { Env, Level, Rules, WorktreeOptions, WorktreeRef } from "../acpclient/request.js";
import { PROTECTED_PATHS } from "../adapters/index.js";
import { checkFields, ENV, type Fields, invalid, isText, SIGNAL, TEXT } from "../request/check-fields.js";
import { checkSessionOptions, SETTINGS, WORKTREE } from "../request/check-request.js";
import { applyTree } from "./apply.js";
import { copyDependencies } from "./carry.js";
import { assertOnBase, patchTo, save, treeOf } from "./changes.js";
import { createCheckout } from "./create.js";
import { findCheckout, findCheckouts } from "./find.js";
import { failingAs, worktreeError } from "./git.js";
import { type Checkout, countUsers, readCheckout } from "./record.js";
import { type Discarded, discard } from "./remove.js";

/** A private copy of a repository, on a branch of its own. Its fields are as they were when it was made or opened. */
export interface Worktree {
  readonly id: string;
  /** Its top folder, and the folder in it that agents work in. */
  readonly path: string;
  readonly cwd: string;
  readonly branch: string;
  /** The commit that it started from. */
  readonly base: string;
  /** The top of the checkout that it was made from, and that `apply` changes. */
  readonly origin: string;
  /** In ISO 8601. */
  readonly createdAt: string;
  /** The start of its first prompt, and the agent and session that worked on it last. */
  readonly task?: string;
  readonly agent?: string;
  readonly sessionId?: string;
  /** Whether a run or an open session is using it. */
  readonly inUse: boolean;
  /** What could not be carried over. */
  readonly notices: string[];
  /** All changes since `base`, as the files are now. */
  diff(): Promise<string>;
  /**
   * Merges those changes into your files as they are now, or rejects with `conflict` and changes nothing. With `allow`,
   * it rejects with `denied` unless that would let an agent edit each of the files.
   */
  apply(options?: { allow?: Level | Rules }): Promise<{ changedFiles: string[] }>;
  /** Copies in the dependencies that only a run's sandbox had, so that you can run the tests there yourself. */
  copyDependencies(): Promise<void>;
  /** Removes it and its branch. */
  discard(): Promise<Discarded>;
}

export interface CreateWorktreeOptions extends WorktreeOptions {
  /** A folder of the repository; the host's own by default. */
  cwd?: string;
  /** Added to the host's environment for `setup`. */
  env?: Env;
  signal?: AbortSignal;
}

const CREATE: Fields<CreateWorktreeOptions> = { ...WORKTREE, cwd: TEXT, env: ENV, signal: SIGNAL };

/** Makes a worktree ahead of the runs that will use it, with its own copy of your installed dependencies. */
export async function createWorktree(options: CreateWorktreeOptions = {}): Promise<Worktree> {
  const { signal = new AbortController().signal, ...rest } = checkFields(options, CREATE);
  const { cwd } = checkSessionOptions({ cwd: rest.cwd });
  return toWorktree(
    await createCheckout({ ...rest, cwd, signal, hasCopies: true }).catch(failingAs("Cannot make a worktree")),
  );
}

/** Takes an id, or a result's `worktree`. Rejects with `invalid_request` if there is no such worktree. */
export async function openWorktree(ref: string | WorktreeRef): Promise<Worktree> {
  const wanted = typeof ref === "string" ? { id: ref } : ref;
  if (!isText(wanted?.id) && !isText(wanted?.path)) {
    throw invalid(
      "No worktree is named.",
      "Pass an id, or a result's `worktree`. A run that changed nothing has none.",
    );
  }
  return toWorktree(await findCheckout(wanted, process.cwd()).catch(failingAs("Cannot open the worktree")));
}

/** The worktrees of the repository that holds `cwd`, or else of all repositories, oldest first. */
export async function listWorktrees(options: { cwd?: string } = {}): Promise<Worktree[]> {
  const { cwd } = checkFields(options, { cwd: TEXT });
  const found = findCheckouts(cwd && checkSessionOptions({ cwd }).cwd);
  return (await found.catch(failingAs("Cannot list the worktrees"))).map(toWorktree);
}

function toWorktree(opened: Checkout): Worktree {
  const { id, path, branch, origin, prefix, createdAt, task, agent, sessionId, notices } = opened;
  const current = <T>(what: string, work: (checkout: Checkout) => Promise<T>): Promise<T> =>
    readCheckout(opened.gitFolder)
      .then((checkout) => checkout ?? findCheckout({ id }, origin))
      .then(work)
      .catch(failingAs(`Cannot ${what} the worktree ${id}`));
  return {
    ...{ id, path, cwd: resolve(path, prefix), branch, base: opened.base.commit, origin, createdAt },
    ...{ task, agent, sessionId, inUse: countUsers(opened) > 0, notices },
    diff: () =>
      current("read", async (checkout) => {
        await assertOnBase(checkout);
        return patchTo(await treeOf(checkout), checkout);
      }),
    apply: (options = {}) =>
      current("apply", async (checkout) => {
        const { allow } = checkFields(options, { allow: SETTINGS.allow });
        const policy = allow && new Policy(allow, resolve(origin, prefix), PROTECTED_PATHS);
        await assertOnBase(checkout);
        const { tree } = await save(checkout, `Work in the worktree ${id}`);
        const objection = policy && ((file: string) => policy.objection({ kind: "edit", paths: [file] }));
        return { changedFiles: await applyTree(checkout, tree, objection) };
      }),
    copyDependencies: () =>
      current("fill", async (checkout) => {
        await copyDependencies(Object.assign(checkout, { notices: [] }));
        if (checkout.notices.length > 0) throw new Error(checkout.notices.join(" "));
      }),
    async discard() {
      const checkout = await readCheckout(opened.gitFolder);
      if (checkout && countUsers(checkout) > 0) {
        throw worktreeError(
          `The worktree ${id} is in use.`,
          "Wait for its run, or close its session, and discard it then.",
        );
      }
      return checkout ? discard(checkout).catch(failingAs(`Cannot discard the worktree ${id}`)) : {};
    },
  };
}
