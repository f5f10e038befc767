import assert from "node:assert/strict";
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createPool, run, start } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox, subagent } from "../support/sandbox.js";
import { GIT, kept, read, repository, task, work } from "./repository.js";

function withEnv(t, variables) {
  Object.assign(process.env, variables);
  t.after(() => Object.keys(variables).map((name) => delete process.env[name]));
}

test("the run starts from the caller's files as they are, and leaves the caller's tree and index alone", async () => {
  const repo = repository({ "edited.txt": "old\n", "staged.txt": "old\n", "gone.txt": "x", ".gitignore": ".env\n" });
  repo.write({ "staged.txt": "staged\n" });
  repo.git("add", "staged.txt");
  repo.write({ "edited.txt": "mine\n", "staged.txt": "later\n", "new.txt": "new\n", ".env": "KEY=1" });
  rmSync(join(repo.cwd, "gone.txt"));
  const state = () => [repo.git("--no-optional-locks", "status", "-sb"), readFileSync(join(repo.cwd, ".git/index"))];
  const before = state();

  const result = await work(repo.cwd, [{ write: "agent.txt", content: "hi\n" }, { run: "echo more >> edited.txt" }]);
  const { path, branch, base, diff } = kept(result);
  assert.deepEqual(state(), before);
  assert.equal(read(repo.cwd, "edited.txt"), "mine\n");
  assert.deepEqual([read(path, "staged.txt"), read(path, "new.txt")], ["later\n", "new\n"]);
  assert.deepEqual([existsSync(join(path, "gone.txt")), existsSync(join(path, ".env"))], [false, false]);
  assert.deepEqual(result.changedFiles, [join(path, "agent.txt"), join(path, "edited.txt")]);
  assert.equal(repo.git("diff", "--name-only", base, branch), "agent.txt\nedited.txt");
  assert.equal(repo.git("-C", path, "status", "--porcelain"), "");
  repo.apply(diff);
  assert.deepEqual([read(repo.cwd, "edited.txt"), read(repo.cwd, "agent.txt")], ["mine\nmore\n", "hi\n"]);
});

test("an edit that keeps a file's size and time is still seen", async () => {
  const repo = repository();
  const setTime = (name) => utimesSync(join(repo.cwd, name), 1e9, 1e9);
  repo.git("config", "core.trustctime", "false");
  setTime("a.txt");
  repo.git("add", "a.txt");
  repo.write({ "a.txt": "two\n" });
  setTime("a.txt");
  setTime(".git/index");
  assert.equal(read(kept(await work(repo.cwd, [{ write: "b.txt" }])).path, "a.txt"), "two\n");
});

test("the diff carries binary files, other encodings, CRLF, renames, modes and odd names, whatever the config", async () => {
  const latin1 = (text) => Buffer.from(text, "latin1");
  const repo = repository({ "latin.txt": latin1("caf\xe9\n"), "crlf.txt": "a\r\n", "old.txt": "same\n", "x.sh": "" });
  repo.write({ ".gitattributes": "*.txt diff=tex\n" });
  for (const setting of ["diff.noprefix=true", "color.ui=always", "diff.external=false", "commit.gpgSign=true"]) {
    repo.git("config", ...setting.split("="));
  }
  const script = String.raw`printf '\350\n' >> latin.txt; printf 'b\r\n' >> crlf.txt; printf '\0\377' > blob.bin
    mv old.txt new.txt; chmod +x x.sh; echo 漢 > '-é "q".txt'`;
  const result = await work(repo.cwd, [{ run: script }]);
  assert.match(kept(result).diff, /^\+漢$/m);
  assert.ok(result.changedFiles.includes(join(kept(result).path, '-é "q".txt')));
  repo.apply(kept(result).diff);
  repo.git("add", "--all");
  assert.equal(repo.git("write-tree"), repo.git("rev-parse", `${kept(result).branch}^{tree}`));
  assert.deepEqual(readFileSync(join(repo.cwd, "latin.txt")), latin1("caf\xe9\n\xe8\n"));
  assert.ok(statSync(join(repo.cwd, "x.sh")).mode & 0o100);
});

test("an unchanged worktree is removed with its branch, also when the agent fails to start", async () => {
  const repo = repository();
  repo.write({ "dirty.txt": "x" });
  const undone = scriptedAgent([{ write: "tmp.txt" }, { run: "rm tmp.txt" }, { echo: "cwd" }]);
  const result = await run(undone, task(repo.cwd));
  assert.deepEqual([result.status, result.worktree, result.changedFiles], ["success", undefined, []]);
  assert.equal(existsSync(result.answer), false);
  assert.equal((await run(scriptedAgent(faults.crashAtStart), task(repo.cwd))).error?.code, "crashed");
  assert.deepEqual([repo.branches(), repo.worktreeCount()], [["main"], 1]);
});

test("work is kept after a crash, and after a cancel that leaves git's lock behind", async () => {
  const repo = repository();
  const crashed = await work(repo.cwd, [{ write: "b.txt", content: "crashed" }, { exit: 3 }]);
  const lock = { run: 'touch "$(git rev-parse --git-dir)/index.lock"' };
  const agent = scriptedAgent([{ write: "b.txt", content: "cancelled" }, lock, "ready", { hang: true }]);
  const turn = start(agent, task(repo.cwd));
  for await (const event of turn.events) if (event.type === "message") break;
  const cancelled = await turn.cancel();
  assert.deepEqual([crashed.error?.code, cancelled.status], ["crashed", "cancelled"]);
  assert.equal(repo.git("show", `${kept(crashed).branch}:b.txt`), "crashed");
  assert.equal(repo.git("show", `${kept(cancelled).branch}:b.txt`), "cancelled");
});

test("the agent's own commits stay on the branch, even those it walked away from", async () => {
  const repo = repository();
  const commit = (name) => `echo x > ${name} && git add ${name} && ${GIT} commit -qm ${name}`;
  const plain = kept(await work(repo.cwd, [{ run: commit("b") }]));
  assert.equal(repo.git("log", "--format=%s", `main..${plain.branch}`), "b");
  assert.equal(plain.base, repo.git("rev-parse", "main"));
  const wander = `${commit("b")} && git checkout -q --detach HEAD~ && ${commit("c")}`;
  const wandered = kept(await work(repo.cwd, [{ run: wander }]));
  assert.deepEqual(repo.git("log", "--format=%s", `main..${wandered.branch}`).split("\n").sort(), [
    "b",
    "c",
    "scripted: Work",
  ]);
});

test("a worktree is kept for files that no commit takes in: ignored ones, and those in a submodule's folder", async () => {
  const repo = repository({ ".gitignore": "out/\n" });
  repo.git("update-index", "--add", "--cacheinfo", `160000,${repo.git("rev-parse", "HEAD")},vendor`);
  mkdirSync(join(repo.cwd, "vendor"));
  for (const file of ["out/report.txt", "vendor/patch.txt"]) {
    const { path, diff } = kept(await work(repo.cwd, [{ write: file, content: "work" }]));
    assert.deepEqual([read(path, file), diff], ["work", ""]);
  }
  assert.equal((await work(repo.cwd, [])).worktree, undefined);
});

test("when the changes cannot be committed, the result says where they are", async () => {
  const repo = repository({ ".gitattributes": "file filter=broken\n" });
  repo.git("config", "filter.broken.required", "true");
  const result = await work(repo.cwd, [{ run: "mkdir nested && echo work > nested/file" }]);
  assert.deepEqual([result.error?.code, result.text], ["worktree_failed", "ok"]);
  assert.ok(result.error?.hint.includes(kept(result).path));
  assert.equal(read(kept(result).path, "nested/file"), "work\n");
});

test("no hook runs, and a removed .git file does not lose the work", async () => {
  const marker = join(sandbox().root, "ran");
  const names = ["post-checkout", "post-index-change", "reference-transaction", "pre-commit"].map((n) => `hooks/${n}`);
  const repo = repository(Object.fromEntries(names.map((name) => [name, `#!/bin/sh\ntouch ${marker}\n`])));
  for (const name of names) chmodSync(join(repo.cwd, name), 0o755);
  repo.git("config", "core.hooksPath", join(repo.cwd, "hooks"));
  assert.match(kept(await work(repo.cwd, [{ run: "rm .git; echo work > b.txt" }])).diff, /^\+work$/m);
  assert.equal(existsSync(marker), false);
});

test("inside a git hook, neither the library nor the agent reaches the caller's index", async (t) => {
  const repo = repository();
  const index = join(repo.cwd, ".git/index");
  const before = readFileSync(index);
  withEnv(t, { GIT_DIR: join(repo.cwd, ".git"), GIT_INDEX_FILE: index });
  assert.match(kept(await work(repo.cwd, [{ run: "echo work > b.txt && git add b.txt" }])).diff, /b\.txt/);
  assert.deepEqual(readFileSync(index), before);
});

test("a subfolder and the folders in `allow` move with the run, and the caller's files cannot be edited", async () => {
  const repo = repository({ "app/a.txt": "a", "lib/b.txt": "b" });
  const steps = [{ write: "a.txt" }, { write: "../lib/b.txt" }, { write: join(repo.cwd, "lib/b.txt") }];
  const allow = { level: "edit", editFolders: [join(repo.cwd, "lib")] };
  const result = await work(join(repo.cwd, "app"), steps, { allow });
  assert.equal(repo.git("diff", "--name-only", "main", kept(result).branch), "app/a.txt\nlib/b.txt");
  assert.equal(kept(result).cwd, join(kept(result).path, "app"));
  assert.deepEqual([result.denials.length, repo.git("status", "--porcelain")], [1, ""]);
});

test("it works before the first commit, from an empty folder, from another worktree and in a sparse checkout", async () => {
  const unborn = repository({});
  mkdirSync(join(unborn.cwd, "empty"));
  const first = kept(await work(join(unborn.cwd, "empty"), [{ write: "b.txt" }]));
  const second = kept(await work(first.path, [{ write: "c.txt" }]));
  assert.equal(unborn.git("ls-tree", "-r", "--name-only", second.branch), "c.txt\nempty/b.txt");

  const sparse = repository({ "in/a.txt": "a", "out/b.txt": "b" });
  sparse.git("sparse-checkout", "set", "in");
  const { branch } = kept(await work(sparse.cwd, [{ write: "new/c.txt" }]));
  assert.equal(sparse.git("diff", "--name-status", "main", branch), "A\tnew/c.txt");
});

test("settings that point git at the caller's tree, or make it skip files, cost no one's work", async () => {
  const repo = repository();
  repo.write({ "a.txt": "mine\n" });
  repo.git("config", "extensions.worktreeConfig", "true");
  repo.git("config", "core.worktree", repo.cwd);
  repo.git("config", "core.ignoreStat", "true");
  assert.match(kept(await work(repo.cwd, [{ write: "a.txt", content: "work\n" }])).diff, /^-mine\n\+work$/m);
  assert.equal(read(repo.cwd, "a.txt"), "mine\n");
});

test("an attachment is the worktree's copy, or the caller's file where git ignores it", async () => {
  const repo = repository({ "a.bin": "\0", ".gitignore": "*.dump\n" });
  repo.write({ "core.dump": "\0" });
  const agent = scriptedAgent([{ write: "b.txt" }, "ok"]);
  const { path } = kept(await run(agent, task(repo.cwd, { attachments: ["a.bin", "core.dump"] })));
  const sent = JSON.stringify(agent.received("session/prompt"));
  for (const file of [join(path, "a.bin"), join(repo.cwd, "core.dump")]) assert.ok(sent.includes(file), sent);
});

test("tasks at once each get their own worktree, and never a warm process", async (t) => {
  const repo = repository();
  const pool = createPool({ concurrency: 6 });
  t.after(() => pool.close());
  const agent = scriptedAgent({ when: { edit: [{ run: "pwd > a.txt" }, "ok"] } });
  await pool.warm(agent, { cwd: repo.cwd });
  const prompts = ["edit", "look", "edit", "look", "edit", "look"];
  const results = await Promise.all(prompts.map((prompt) => pool.run(agent, task(repo.cwd, { prompt }))));
  assert.deepEqual([...new Set(results.map((result) => result.status))], ["success"]);
  for (const { path, branch } of results.flatMap((result) => result.worktree ?? [])) {
    assert.equal(repo.git("show", `${branch}:a.txt`), path);
  }
  assert.deepEqual([repo.worktreeCount(), repo.branches().length], [4, 4]);
  assert.equal(agent.processes()[0].received.length, 1);
});

test("a cancel during the checkout stops git and leaves nothing", async () => {
  const repo = repository({ ".gitattributes": "*.txt filter=slow\n", "a.txt": "a" });
  const marker = join(sandbox().root, "smudging");
  repo.git("config", "filter.slow.smudge", `touch ${marker}; sleep 300`);
  const turn = start(scriptedAgent(), task(repo.cwd));
  await eventually(() => existsSync(marker));
  assert.equal((await turn.cancel()).status, "cancelled");
  assert.deepEqual([repo.branches(), repo.worktreeCount()], [["main"], 1]);
});

test("what cannot have a worktree gets a clear error, and no agent starts", async (t) => {
  const agent = scriptedAgent();
  const fails = async (cwd, message) => {
    const { error } = await run(agent, task(cwd));
    assert.equal(error?.code, "worktree_failed");
    assert.match(error.message, message);
  };
  const repo = repository({ ".gitignore": "out/\n" });
  repo.write({ "out/a.txt": "a" });
  await fails(sandbox().cwd, /needs a git repository/);
  await fails(join(repo.cwd, "out"), /Git ignores out\//);
  withEnv(t, { SUBAGENT_WORKTREES: join(repo.cwd, "trees") });
  await fails(repo.cwd, /is inside the repository/);
  assert.deepEqual([repo.branches(), agent.processes()], [["main"], []]);
});

test("the command takes --worktree, and says so when git is missing", async () => {
  const { cwd } = repository();
  const args = ["run", "custom", "Work", "--command", scriptedAgent([{ write: "b.txt" }, "ok"]).commandLine];
  const resultOf = async (env = {}) => {
    const { stdout } = await subagent([...args, "--allow", "edit", "--worktree", "--json"], { cwd, env });
    return JSON.parse(stdout.split("\n").at(-1));
  };
  assert.match(kept(await resultOf()).diff, /b\.txt/);
  assert.match((await resultOf({ PATH: sandbox().tmp })).error.message, /needs git/);
});
