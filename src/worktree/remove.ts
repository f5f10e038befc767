import { existsSync, lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import { formatSize } from "../acpclient/limits.js";
import { entriesOf } from "../acpclient/paths.js";
import { removeScratch } from "../acpclient/process/scratch.js";
import { oneLine, quoteForSh } from "../acpclient/text.js";
import { privateFolderOf } from "./carry.js";
import { save, unseenFiles } from "./changes.js";
import { Git, worktreeError } from "./git.js";
import { type Checkout, commonFolderOf, gitFoldersIn, gitIn, worktreesHome } from "./record.js";
import { withIndexCopy } from "./staging.js";

/** The time, in seconds, of the objects that may be pruned at once. */
export const LONG_AGO = 1_000_000_000;
const MOST_IGNORED_BYTES = 32 << 20;

/** What is left of a worktree that is gone. */
export interface Discarded {
  /** Holds the work that had not been applied, if there was any. Git keeps it for two weeks by default. */
  commit?: string;
  /** Says how to get that work back. */
  notice?: string;
}

/** Removes a worktree. Whatever has not landed goes into a commit first. */
export async function discard(checkout: Checkout): Promise<Discarded> {
  const saved = await save(checkout, `Discarded work of the worktree ${checkout.id}`);
  const left = await rescue(checkout, saved, await unseenFiles(checkout));
  await removeCheckout(checkout);
  return left;
}

type Unseen = Awaited<ReturnType<typeof unseenFiles>>;

/** Puts what has not landed into a commit of no branch. */
export async function rescue(
  checkout: Checkout,
  saved: Checkout["base"],
  { ignored, inSubmodules }: Unseen,
): Promise<Discarded> {
  const { base, applied, id, origin, path, gitFolder } = checkout;
  const hasLanded = saved.commit === base.commit || saved.tree === applied;
  if (hasLanded && ignored.length + inSubmodules.length === 0) return {};

  const sized = ignored.map((name) => ({ name, size: lstatSync(join(path, name)).size }));
  let room = MOST_IGNORED_BYTES;
  const small = sized
    .sort((first, second) => first.size - second.size)
    .filter(({ size }) => {
      room -= size;
      return room >= 0;
    });
  const files = [...inSubmodules, ...small.map(({ name }) => name)];
  // A new commit, as its age says how long git keeps it and all that it holds.
  const commit = await withIndexCopy(gitIn(checkout), gitFolder, async (git) => {
    await git.run(["update-index", "--add", "--replace", "-z", "--stdin"], { input: files });
    return git.commit(await git.text("write-tree"), [saved.commit], `All that was in the worktree ${id}`);
  });
  const what = hasLanded
    ? `files that git ignores, such as ${oneLine(files[0] ?? ignored[0] ?? "")}`
    : "work that was not applied";
  const lost = ignored.length - small.length;
  const command = `git -C ${quoteForSh(origin)} branch recovered-${id} ${commit}`;
  const notice = `The worktree ${id} held ${what}. To get that back within two weeks, run: ${command}`;
  const beyond = `. Ignored files past ${formatSize(MOST_IGNORED_BYTES)} are gone: ${lost} in all.`;
  return { commit, notice: notice + (lost > 0 ? beyond : "") };
}

/** Only for a checkout that holds no work, or whose work has been rescued. */
export async function removeCheckout(checkout: Checkout): Promise<void> {
  const { path, gitFolder, branch, origin } = checkout;
  const git = gitFolder ? new Git(commonFolderOf(checkout), { GIT_DIR: commonFolderOf(checkout) }) : new Git(origin);
  // Git is the faster, but gives up on a read-only folder, and on a worktree that has lost its `.git` file.
  const removing = git.text("worktree", "remove", "--force", path).catch(async () => {
    await removeScratch(path);
    if (existsSync(path))
      throw worktreeError(`Cannot remove ${path}.`, "Remove it yourself, then run `git worktree prune`.");
    if (gitFolder) await removeScratch(gitFolder);
  });
  await Promise.all([removing, removeScratch(privateFolderOf(checkout))]);
  await git.administer("update-ref", "-d", `refs/heads/${branch}`);
  if (checkout.needsPruning) await git.text("prune", `--expire=@${LONG_AGO + 1}`).catch(() => {});
}

/** Removes, as far as it can, what a crash has left of a worktree that was being made or removed. */
export async function sweep(id: string, cwd: string): Promise<void> {
  const git = new Git(cwd);
  const common = await git.text("rev-parse", "--git-common-dir").catch(() => "");
  if (!common) return;
  const isIts = (path: string): boolean => path.endsWith(`-${id}`) || path.endsWith(`-${id}.private`);
  const folders = entriesOf(worktreesHome()).map(({ name }) => join(worktreesHome(), name));
  await Promise.all([...folders, ...gitFoldersIn(resolve(cwd, common))].filter(isIts).map(removeScratch));
  const refs = await git.text("for-each-ref", "--format=%(refname)", `refs/heads/subagent-*${id}`).catch(() => "");
  for (const ref of refs.split("\n").filter(Boolean)) await git.administer("update-ref", "-d", ref).catch(() => {});
}
