// What `worktree: true` costs in a large repository, beside the same job done with git's everyday commands.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../../dist/index.js";
import { scriptedAgent } from "../../dist/testing.js";
import { compare, execute, printGoal, scratchFolder, withinTimes } from "../measure.mjs";

process.env.HOME = scratchFolder();
process.env.SUBAGENT_WORKTREES = scratchFolder();
const SETTINGS = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"];
const git = async (cwd, ...args) => (await execute(["git", ...SETTINGS, ...args], { cwd })).trim();

/** Files of about 1 KB, a hundred to a folder, packed as after a clone, with one uncommitted edit. */
async function repositoryOf(files) {
  const root = scratchFolder();
  for (let index = 0; index < files; index++) {
    const folder = join(root, `folder-${Math.floor(index / 100)}`);
    if (index % 100 === 0) mkdirSync(folder);
    writeFileSync(join(folder, `${index}.txt`), `This is a line of file ${index}.\n`.repeat(35));
  }
  for (const command of ["init", "add --all", "commit --quiet --message=First", "repack -adq"]) {
    await git(root, ...command.split(" "));
  }
  appendFileSync(join(root, "folder-0", "0.txt"), "An edit.\n");
  return root;
}

const editor = () => scriptedAgent([{ write: "new.txt", content: "work\n" }, "ok"]);

async function runIn(cwd, agent, worktree) {
  const result = await run(agent, { prompt: "Work", cwd, allow: "edit", worktree });
  assert.equal(result.answer, "ok", result.error?.message);
  return result;
}

/** Times `work`, checks its diff, and then removes the worktree that it kept. */
async function timed(root, work) {
  const start = performance.now();
  const { path, diff } = await work();
  const ms = performance.now() - start;
  assert.match(diff, /^\+work$/m);
  await git(root, "worktree", "remove", "--force", path);
  return { ms };
}

async function byHand(root) {
  const path = join(scratchFolder(), "tree");
  await git(root, "worktree", "add", "--detach", path, await git(root, "stash", "create"));
  await runIn(path, editor(), false);
  await git(path, "add", "--all");
  await git(path, "commit", "--message=Work");
  return { path, diff: await git(path, "diff", "--binary", "HEAD~") };
}

const ours = [];
for (const files of [5000, 50_000]) {
  const root = await repositoryOf(files);
  const results = await compare(
    `A run in a worktree, in a repository of ${files.toLocaleString("en")} files`,
    {
      "one edit": () => timed(root, async () => (await runIn(root, editor(), true)).worktree),
      "one edit, git by hand": () => timed(root, () => byHand(root)),
      "no edit, then removed": async () => assert.equal((await runIn(root, scriptedAgent(), true)).worktree, undefined),
    },
    { runs: 3, warmups: 0, goals: [withinTimes(1.25, "one edit, git by hand")] },
  );
  ours.push(results["one edit"].ms);
}
const growth = ours[1] / ours[0];
printGoal(growth <= 15, "ten times the files take at most 15 times as long", `${growth.toFixed(2)} times`);
