// Merges a worktree's changes into the caller's files. Git merges in a store of its own, and only then is a file touched.
import { mkdir, mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SubagentError } from "../acpclient/errors.js";
import { entriesOf, entryAt } from "../acpclient/paths.js";
import { removeScratch } from "../acpclient/process/scratch.js";
import { quoteForSh } from "../acpclient/text.js";
import { Git, worktreeError } from "./git.js";
import { amend, type Checkout, commonFolderOf, gitFolderOf } from "./record.js";
import { replaceFiles } from "./replace.js";
import { ABSENT, type Change, changesBetween, foldersAbove, SUBMODULE, stage, withIndexCopy } from "./staging.js";

const TRIES = 3;
const NAMED = 20;

/** Applies of this process wait for each other here, by repository, and those of others for a lock. */
const queues = new Map<string, Promise<unknown>>();

/** Why a file of the caller's must not be changed, if so. */
export type Objection = (file: string) => string | undefined;

/** Lands `tree`, which is saved on the worktree's branch. Resolves with the absolute paths that it changed. */
export function applyTree(checkout: Checkout, tree: string, objection?: Objection): Promise<string[]> {
  const folder = commonFolderOf(checkout);
  const turn = (queues.get(folder) ?? Promise.resolve()).then(async () => {
    const release = await takeLock(folder);
    try {
      // Another process may have applied this worktree meanwhile.
      amend(checkout, {});
      for (let tries = 0; tries < TRIES; tries++) {
        const changed = await merge(checkout, tree, objection);
        if (!changed) continue;
        amend(checkout, { applied: tree });
        return changed;
      }
      throw worktreeError(`The files in ${checkout.origin} keep changing, so nothing was applied.`, "Try again.");
    } finally {
      await release().catch(() => {});
    }
  });
  const queue: Promise<unknown> = turn
    .catch(() => {})
    .then(() => queues.get(folder) === queue && queues.delete(folder));
  queues.set(folder, queue);
  return turn;
}

async function takeLock(folder: string): Promise<() => Promise<void>> {
  const { lock } = (await import("proper-lockfile")).default;
  for (;;) {
    try {
      return await lock(folder, { lockfilePath: join(folder, "subagent-apply.lock"), onCompromised: () => {} });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      await sleep(20 + Math.random() * 30);
    }
  }
}

/** Resolves with `undefined` if a file changed under it, and it has changed none. */
async function merge(checkout: Checkout, tree: string, objection?: Objection): Promise<string[] | undefined> {
  const { origin, base } = checkout;
  const scratch = await mkdtemp(join(tmpdir(), "acp-apply-"));
  const [objects = "", fresh = "", kept = ""] = ["objects", "new", "old"].map((name) => join(scratch, name));
  const store = JSON.stringify(join(commonFolderOf(checkout), "objects"));
  const apart = new Git(origin, { GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: store });
  try {
    await mkdir(objects);
    return await withIndexCopy(apart, gitFolderOf(origin) ?? commonFolderOf(checkout), async (git) => {
      const startedAt = Date.now();
      const sinceApplied = checkout.applied ? await changesBetween(git, checkout.applied, tree) : [];
      const [sinceBase] = await Promise.all([changesBetween(git, base.tree, tree), stage(git)]);
      const ours = await treeWith(git, origin, [...sinceBase, ...sinceApplied]);
      const merged = await mergeTrees(git, checkout, await ancestorOf(git, checkout, ours), ours, tree);
      const changes = (
        ours === base.tree && merged === tree ? sinceBase : await changesBetween(git, ours, merged)
      ).filter(({ before, after }) => ![before.mode, after.mode].includes(SUBMODULE));

      const files = changes.map(({ path }) => join(origin, path));
      const why = objection && files.map(objection).find(Boolean);
      if (why) throw new SubagentError("denied", `Nothing was applied: ${why}.`, "Apply it with a wider `allow`.");
      const blocked = obstacles(origin, changes);
      if (blocked.length > 0) throw conflict(checkout, blocked);
      const written = changes.filter(({ after }) => after.mode !== ABSENT);
      const staged = git.with({ GIT_INDEX_FILE: join(scratch, "index") });
      await staged.text("-c", "core.sparseCheckout=false", "read-tree", merged);
      await staged.run(["checkout-index", `--prefix=${fresh}/`, "-z", "--stdin"], {
        input: written.map(({ path }) => path),
      });

      if (files.some((file) => (entryAt(file)?.ctimeMs ?? 0) > startedAt + 1)) return undefined;
      replaceFiles(changes, { top: origin, fresh, kept });
      return files;
    });
  } finally {
    await removeScratch(scratch);
  }
}

/** The staged tree, with the files that `changes` touch as they are on disk, even if git ignores or skips them. */
async function treeWith(git: Git, origin: string, changes: Change[]): Promise<string> {
  const isFile = (path: string): boolean => entryAt(join(origin, path))?.isDirectory() === false;
  const input = [...new Set(changes.map(({ path }) => path))].filter(
    (path) => isFile(path) && !foldersAbove(path).some(isFile),
  );
  if (input.length > 0) {
    await git.run(["update-index", "--force-remove", "-z", "--stdin"], { input });
    await git.run(["update-index", "--add", "--replace", "-z", "--stdin"], { input });
  }
  return git.text("write-tree");
}

/** After an earlier apply the merge starts from what was applied, except in the files that the caller has taken back. */
async function ancestorOf(git: Git, { base, applied }: Checkout, ours: string): Promise<string> {
  if (!applied) return base.tree;
  const [landed, differing] = await Promise.all([applied, ours].map((tree) => changesBetween(git, base.tree, tree)));
  const stillThere = new Set(differing?.map(({ path }) => path));
  const input = (landed ?? [])
    .filter(({ path }) => stillThere.has(path))
    .map(({ path, after }) => `${after.mode} ${after.id}\t${path}`);
  await git.text("-c", "core.sparseCheckout=false", "read-tree", base.tree);
  await git.run(["update-index", "--add", "--replace", "-z", "--index-info"], { input });
  return git.text("write-tree");
}

async function mergeTrees(
  git: Git,
  checkout: Checkout,
  ancestor: string,
  ours: string,
  theirs: string,
): Promise<string> {
  if (ours === ancestor || ours === theirs) return theirs;
  const root = await git.commit(ancestor, [], "Base");
  const sides = await Promise.all([ours, theirs].map((tree) => git.commit(tree, [root], "Side")));
  const command = [
    "-c",
    "merge.directoryRenames=false",
    "merge-tree",
    "--write-tree",
    "--name-only",
    "--no-messages",
    "-z",
    ...sides,
  ];
  const said = await git.run(command, { tolerated: 1 }).catch((error) => {
    if (!/usage: git merge-tree|unknown rev --write-tree/.test(error.message)) throw error;
    throw worktreeError("To merge with your newer changes takes git 2.38 or later.", "Update git.");
  });
  const [merged = "", ...conflicts] = said.toString().split("\0").filter(Boolean);
  if (conflicts.length > 0)
    throw conflict(
      checkout,
      conflicts.map((path) => path.replace(/~[\da-f]{40,}$/, "")),
    );
  return merged;
}

/** New files where the caller has something that git does not see, such as an ignored folder or a link. */
function obstacles(origin: string, changes: Change[]): string[] {
  const going = new Set(changes.filter(({ after }) => after.mode === ABSENT).map(({ path }) => path));
  const stays = (path: string): boolean => {
    const stats = entryAt(join(origin, path));
    if (!stats?.isDirectory()) return stats !== undefined && !going.has(path);
    return entriesOf(join(origin, path)).some(({ name }) => stays(`${path}/${name}`));
  };
  const isBlocked = (path: string): boolean => {
    const blocker = foldersAbove(path).findLast((folder) => entryAt(join(origin, folder))?.isDirectory() === false);
    return stays(blocker ?? path);
  };
  return changes.filter(({ path, before }) => before.mode === ABSENT && isBlocked(path)).map(({ path }) => path);
}

function conflict({ origin, path, branch, base }: Checkout, files: string[]): SubagentError {
  const names = [...new Set(files)];
  const more = names.length > NAMED ? `, and ${names.length - NAMED} more` : "";
  return new SubagentError(
    "conflict",
    `Nothing was applied, as the changes conflict with yours in: ${names.slice(0, NAMED).join(", ")}${more}.`,
    `The work is kept in ${path}. Run the task again on your files as they are now, or commit yours and merge by hand: git -C ${quoteForSh(origin)} cherry-pick ${base.commit.slice(0, 12)}..${branch}`,
  );
}
