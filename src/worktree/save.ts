import { isUtf8 } from "node:buffer";
import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Checkout, pinnedTo } from "./checkout.js";
import { Git } from "./git.js";

export interface Changes {
  /** Absolute paths. */
  files: string[];
  diff: string;
}

/** Commits what the run left to its branch. Resolves with `undefined` only if the worktree holds no work of any kind. */
export async function saveChanges(checkout: Checkout, message: string): Promise<Changes | undefined> {
  const { path, gitFolder, base } = checkout;
  const ref = `refs/heads/${checkout.branch}`;
  const git = new Git(path, pinnedTo(path, gitFolder));
  // The agent's processes are gone by now, and one that was killed in the middle of a git command leaves its lock.
  await rm(join(gitFolder, "index.lock"), { force: true });
  const [tree, head, tip] = await Promise.all([git.stageAll(), git.resolve("HEAD"), git.resolve(ref)]);
  if (tree === base.tree && head === base.commit && tip === base.commit) {
    return (await holdsUnseenFiles(git, checkout)) ? { files: [], diff: "" } : undefined;
  }

  // The agent may have made commits, on this branch or another. All stay reachable.
  if (head !== tip || !head || tree !== (await git.resolve(`${head}^{tree}`))) {
    await git.text("update-ref", ref, await git.commit(tree, [tip, head], message));
    await git.text("symbolic-ref", "HEAD", ref);
  }
  const [names, diff] = await Promise.all([
    git.text("diff-tree", "-r", "-z", "--name-only", base.tree, tree),
    patchTo(tree, git, checkout),
  ]);
  return { files: names.split("\0").flatMap((name) => (name ? join(path, name) : [])), diff };
}

/** Files that no commit takes in: ignored ones, and those in a submodule's folder. A new worktree has neither. */
async function holdsUnseenFiles(git: Git, { path, base }: Checkout): Promise<boolean> {
  const [ignored, folders] = await Promise.all([
    git.text("ls-files", "--others", "--directory", "--no-empty-directory"),
    git.text("ls-tree", "-r", "-d", "-z", base.tree),
  ]);
  if (ignored) return true;
  for (const entry of folders.split("\0").filter((line) => line.startsWith("160000"))) {
    const submodule = join(path, entry.slice(entry.indexOf("\t") + 1));
    if ((await readdir(submodule).catch(() => [])).length > 0) return true;
  }
  return false;
}

// A string cannot carry text in another encoding than UTF-8, so such a file goes in as a binary patch.
async function patchTo(tree: string, git: Git, { base, gitFolder }: Checkout): Promise<string> {
  const command = ["diff-tree", "--patch", "--binary", "--find-renames", base.tree, tree];
  const patch = await git.bytes(...command);
  if (isUtf8(patch)) return patch.toString();
  // Git has no flag for that, so it is shown a working tree whose only attributes call every file binary.
  const folder = await mkdtemp(join(gitFolder, "binary-"));
  await writeFile(join(folder, ".gitattributes"), "* -diff\n");
  const env = { ...pinnedTo(folder, gitFolder), GIT_INDEX_FILE: join(folder, "index") };
  const binary = await new Git(folder, env).bytes(...command).finally(() => rm(folder, { recursive: true }));
  const binaryParts = splitByFile(binary);
  return splitByFile(patch)
    .map((part, index) => (isUtf8(part) ? part : binaryParts[index]))
    .join("");
}

function splitByFile(patch: Buffer): Buffer[] {
  return patch
    .toString("latin1")
    .split(/(?<=\n)(?=diff --git )/)
    .map((part) => Buffer.from(part, "latin1"));
}
