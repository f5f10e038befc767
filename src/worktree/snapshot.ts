import { copyFile, mkdtemp, rm, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf } from "../acpclient/errors.js";
import { Git, worktreeError } from "./git.js";

/** The caller's repository. */
export interface Repository {
  root: string;
  /** From `root` to the caller's folder. */
  prefix: string;
  indexFile: string;
}

export interface Snapshot {
  commit: string;
  tree: string;
}

export async function findRepository(cwd: string, signal: AbortSignal): Promise<Repository> {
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
  return { root: resolve(root), prefix, indexFile: join(gitFolder, "index") };
}

/** The caller's files as a commit: HEAD itself if nothing differs. Stages into a copy of the index. */
export async function takeSnapshot({ root, indexFile }: Repository, signal: AbortSignal): Promise<Snapshot> {
  const scratch = await mkdtemp(join(tmpdir(), "acp-index-"));
  try {
    const copy = join(scratch, "index");
    await copyIndex(indexFile, copy);
    const git = new Git(root, { GIT_INDEX_FILE: copy }, signal);
    const head = await git.resolve("HEAD");
    const [tree, headTree] = await Promise.all([git.stageAll(), head && git.resolve(`${head}^{tree}`)]);
    if (head && tree === headTree) return { commit: head, tree };
    return { commit: await git.commit(tree, [head], "Uncommitted changes at the start of a subagent run"), tree };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

// Git rereads the files that are as new as the index. A copy with a later time would hide a quick edit of equal size.
async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await stat(from).catch(() => undefined);
  if (!stats) return;
  await copyFile(from, to);
  await utimes(to, stats.atime, Math.floor(stats.mtimeMs / 1000));
}
