// What a worktree holds beyond its base.
import { isUtf8 } from "node:buffer";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { entriesOf } from "../acpclient/paths.js";
import { quoteForSh } from "../acpclient/text.js";
import { worktreeError } from "./git.js";
import { type Checkout, gitIn, textOf } from "./record.js";
import { changesBetween, copyIndex, excluding, randomId, SUBMODULE, stage, withIndexCopy } from "./staging.js";

/** The worktree's files as they are now. With `keepIndex`, `git status` there agrees with that tree afterwards. */
export function treeOf(checkout: Checkout, keepIndex = false): Promise<string> {
  const { base, gitFolder, dependencies, copied } = checkout;
  return withIndexCopy(gitIn(checkout), gitFolder, async (git, index) => {
    const staging = { without: [...dependencies, ...copied], placeholder: base.tree };
    await stage(git, staging);
    let tree = await git.text("write-tree");
    // An agent that has staged a repository of its own has staged only a pointer to it.
    const changes = await changesBetween(git, base.tree, tree);
    const pointers = changes.filter(({ before, after }) => after.mode === SUBMODULE && before.mode !== SUBMODULE);
    if (pointers.length > 0) {
      await git.run(["update-index", "--force-remove", "-z", "--stdin"], { input: pointers.map(({ path }) => path) });
      await stage(git, staging);
      tree = await git.text("write-tree");
    }
    if (keepIndex && existsSync(index)) {
      const next = join(gitFolder, `index-${randomId()}`);
      await copyIndex(index, next);
      await rename(next, join(gitFolder, "index"));
    }
    return tree;
  });
}

/** Throws if the agent has moved HEAD to other history, which would show in a diff as if it were the agent's work. */
export async function assertOnBase(checkout: Checkout): Promise<void> {
  const { base, gitFolder, path, branch } = checkout;
  const moves = [...textOf(join(gitFolder, "logs", "HEAD")).matchAll(/^\w+ (\w+) .*?(?:\t(.*))?$/gm)];
  const isAtHome = readFileSync(join(gitFolder, "HEAD"), "utf8").includes(branch);
  if (moves.length > 0 && isAtHome && !moves.some(([, id, why]) => id !== base.commit && why)) return;

  const seen = new Set([base.commit]);
  const jumps = moves.flatMap(([, id = "", why]) => {
    const isNew = !seen.has(id);
    seen.add(id);
    return isNew && /^(checkout|reset):/.test(why ?? "") ? id : [];
  });
  const apart = await gitIn(checkout)
    .text("rev-list", "--left-right", `${base.commit}...HEAD`, "--")
    .catch(() => "<");
  if (!apart.includes("<") && !jumps.some((id) => apart.includes(id))) return;
  throw worktreeError(
    `The worktree's HEAD was moved to other history, so its files are no longer a change to the commit that it started from.`,
    `Nothing is lost: the files are in ${path}. Take what you need from there, or run \`git -C ${quoteForSh(path)} checkout -m -B ${branch} ${base.commit}\` to carry its uncommitted changes back.`,
  );
}

/** Commits the worktree's files to its branch, if they differ from it. The agent's own commits all stay reachable. */
export async function save(checkout: Checkout, message: string): Promise<Checkout["base"]> {
  const git = gitIn(checkout);
  const ref = `refs/heads/${checkout.branch}`;
  const [tree, tip, heads] = await Promise.all([
    treeOf(checkout, true),
    git.resolve(ref),
    git.text("rev-parse", "--revs-only", "HEAD", "HEAD^{tree}"),
  ]);
  const [head, headTree] = heads.split("\n");
  if (head && head === tip && tree === headTree) return { commit: head, tree };
  const commit = await git.commit(tree, [tip, head], message);
  await git.text("update-ref", ref, commit);
  if (!readFileSync(join(checkout.gitFolder, "HEAD"), "utf8").includes(ref))
    await git.text("symbolic-ref", "HEAD", ref);
  return { commit, tree };
}

/** Files written since its creation that no commit takes in: ignored ones, and those in a submodule's folder. */
export async function unseenFiles(checkout: Checkout): Promise<{ ignored: string[]; inSubmodules: string[] }> {
  const { path, base, dependencies, createdAt } = checkout;
  const git = gitIn(checkout);
  const [others, folders] = await Promise.all([
    git.list("ls-files", "-z", "--others", "--directory", ...dependencies.map(excluding)),
    git.list("ls-tree", "-r", "-d", "-z", base.tree),
  ]);
  const since = Date.parse(createdAt) + 1;
  const filesIn = (name: string): string[] => {
    const stats = lstatSync(join(path, name), { throwIfNoEntry: false });
    if (!stats || dependencies.includes(name) || name.endsWith("/.git")) return [];
    if (!stats.isDirectory()) return stats.ctimeMs > since ? [name] : [];
    return entriesOf(join(path, name)).flatMap((entry) => filesIn(`${name}/${entry.name}`));
  };
  const submodules = folders.filter((line) => line.startsWith(SUBMODULE)).map((line) => line.replace(/^.*?\t/, ""));
  return {
    ignored: others.flatMap((name) => filesIn(name.replace(/\/$/, ""))),
    inSubmodules: submodules.flatMap(filesIn),
  };
}

// A string cannot carry text in another encoding than UTF-8, so such a file goes in as a binary patch.
export async function patchTo(tree: string, checkout: Checkout): Promise<string> {
  const { base, gitFolder } = checkout;
  const command = ["diff-tree", "--patch", "--binary", "--find-renames", base.tree, tree];
  const patch = await gitIn(checkout).bytes(...command);
  if (isUtf8(patch)) return patch.toString();
  // Git has no flag for that, so it is shown a working tree whose only attributes call every file binary.
  const path = await mkdtemp(join(gitFolder, "binary-"));
  await writeFile(join(path, ".gitattributes"), "* -diff\n");
  const git = gitIn({ path, gitFolder }).with({ GIT_INDEX_FILE: join(path, "index") });
  const binaryParts = splitByFile(await git.bytes(...command).finally(() => rm(path, { recursive: true })));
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
