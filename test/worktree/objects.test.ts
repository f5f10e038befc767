import assert from "node:assert/strict";
import { execFileSync, execSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { createWorktree, listWorktrees, openSession, openWorktree, run } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { hostFor } from "../mcp/host.js";
import { host } from "../support/host.js";
import { eventually, sandbox, subagent } from "../support/sandbox.js";
import { GIT, kept, read, repository, task, work } from "./repository.js";

const attempts = () =>
  scriptedAgent({ turns: ["wrong", "right"].map((word) => [{ write: "a.txt", content: `${word}\n` }, "ok"]) });

describe("a worktree", { concurrency: 2 }, () => {
  test("is made ahead from any base, serves runs and sessions in turn, and shows its files as they are now", async () => {
    const repo = repository({ "app/a.txt": "one\n" });
    repo.write({ "app/a.txt": "two\n" });
    repo.git("commit", "-am", "Second");
    const worktree = await createWorktree({ cwd: join(repo.cwd, "app"), base: "HEAD~" });
    assert.deepEqual([read(worktree.cwd, "a.txt"), await worktree.diff()], ["one\n", ""]);
    const idle = await run(scriptedAgent(), { prompt: "Look", worktree });
    assert.deepEqual([kept(idle).id, idle.acted], [worktree.id, false]);

    await using session = await openSession(attempts(), { worktree, allow: "edit" });
    await session.run({ prompt: "Try" });
    assert.match(kept(await session.run({ prompt: "Again" })).diff, /^-one\n\+right$/m);
    await assert.rejects(worktree.discard(), { code: "worktree_failed", message: /in use/ });
    await session.close();

    const next = await run(scriptedAgent([{ write: "b.txt" }, "ok"]), { prompt: "More", worktree, allow: "edit" });
    assert.deepEqual(next.changedFiles, [join(worktree.cwd, "b.txt")]);
    writeFileSync(join(worktree.cwd, "a.txt"), "by hand\n");
    assert.match(await worktree.diff(), /^\+by hand$/m);
    await assert.rejects(createWorktree({ cwd: repo.cwd, base: "--all" }), { message: /"--all" is no commit/ });
  });

  test("gives the latest work after feedback by `resume` and `cwd`, to every way of taking it", async () => {
    const repo = repository();
    const agent = attempts();
    const first = await run(agent, task(repo.cwd, { allow: "edit" }));
    const { cwd, branch } = kept(first);
    const second = await run(agent, { prompt: "No", cwd, resume: first.sessionId, allow: "edit" });
    assert.deepEqual([repo.git("show", `${branch}:a.txt`), /\+right/.test(kept(second).diff)], ["right", true]);
    await (await openWorktree(kept(first))).apply();
    assert.equal(read(repo.cwd, "a.txt"), "right\n");
  });

  test("of a session that changed nothing goes when that closes", async () => {
    const repo = repository();
    const session = await openSession(scriptedAgent(), { cwd: repo.cwd, worktree: true });
    await session.run({ prompt: "Look" });
    await session.close();
    assert.deepEqual([repo.branches(), repo.worktreeCount()], [["main"], 1]);
  });

  test("is found after its host was killed, with its task, agent, session and work", async () => {
    const repo = repository();
    const agent = scriptedAgent([{ write: "a.txt", content: "work\n" }, { hang: true }]);
    const doomed = host(agent, `await run(agent, ${JSON.stringify(task(repo.cwd, { prompt: "Fix it" }))});`);
    const [busy] = await eventually(async () => {
      const found = await listWorktrees({ cwd: repo.cwd });
      return found[0] && read(found[0].path, "a.txt") === "work\n" && listWorktrees({ cwd: repo.cwd });
    });
    doomed.kill("SIGKILL");
    await doomed;
    const found = await openWorktree(busy.id);
    const { sessionId } = agent.received("session/prompt")[0].params;
    assert.deepEqual([found.task, found.agent, found.sessionId], ["Fix it", "custom", sessionId]);
    assert.deepEqual([busy.inUse, found.inUse], [true, false]);
    assert.ok((await listWorktrees()).some(({ id }) => id === busy.id));
    assert.deepEqual(await found.apply(), { changedFiles: [join(repo.cwd, "a.txt")] });
  });

  for (const logs of ["true", "false"]) {
    test(`that release 0.1.0 made is found, and lands: reflogs ${logs}`, async () => {
      const repo = repository();
      const path = join(sandbox().root, "project-k3f9x2ab");
      repo.git("config", "core.logAllRefUpdates", logs);
      repo.write({ "mine.txt": "mine\n" });
      const commit = (tree, parent, message) =>
        repo.git("-c", "user.email=subagent@localhost", "commit-tree", "-p", parent, "-m", message, tree);
      repo.git("add", "mine.txt");
      const base = commit(repo.git("write-tree"), "HEAD", "Uncommitted changes at the start of a subagent run");
      repo.git("update-ref", "refs/heads/subagent-agy-cli-k3f9x2ab", base, "");
      repo.git("worktree", "add", path, "subagent-agy-cli-k3f9x2ab");
      writeFileSync(join(path, "a.txt"), "work\n");
      repo.git("-C", path, "-c", "user.email=subagent@localhost", "commit", "-am", "agy-cli: Fix it");
      repo.git("worktree", "add", join(path, "..", "mine-12345678"));
      repo.git("worktree", "add", "--no-checkout", "-b", "subagent-agy-halfmade", join(path, "..", "project-halfmade"));

      const [found, ...others] = await listWorktrees({ cwd: repo.cwd });
      assert.deepEqual(
        [found.id, found.base, found.agent, found.task, others],
        ["k3f9x2ab", base, "agy-cli", "Fix it", []],
      );
      assert.deepEqual((await found.apply()).changedFiles, [join(repo.cwd, "a.txt")]);
      assert.deepEqual([await found.discard(), existsSync(path)], [{}, false]);
    });
  }

  test("that is discarded says how to get back its work, ignored files too", async () => {
    const repo = repository({ ".gitignore": "out/\n" });
    // So large that discarding prunes.
    repo.write({ "big.bin": randomBytes(300_000) });
    const result = await work(repo.cwd, [{ write: "out/report.txt", content: "report" }]);
    const worktree = await openWorktree(kept(result).id);
    writeFileSync(join(worktree.path, "late.txt"), "late");
    const { notice = "" } = await worktree.discard();
    assert.deepEqual([repo.branches(), repo.worktreeCount(), await worktree.discard()], [["main"], 1, {}]);
    await assert.rejects(worktree.diff(), { code: "invalid_request", message: /no worktree/ });
    repo.git("gc", "--quiet");
    execSync(notice.split("run: ")[1]);
    const shown = ["late.txt", "out/report.txt"].map((file) => repo.git("show", `recovered-${worktree.id}:${file}`));
    assert.deepEqual(shown, ["late", "report"]);
    repo.git("fsck", "--strict");
  });
});

describe("what git makes hard", { concurrency: 2 }, () => {
  const scaffold = `git init -q app && echo work > app/a.js && mkdir app/node_modules && touch app/node_modules/x`;
  for (const [how, line] of Object.entries({
    "with no commit": scaffold,
    "with a commit": `${scaffold} && cd app && git add a.js && ${GIT} commit -qm First`,
    "staged as a pointer": `${scaffold} && (cd app && git add a.js && ${GIT} commit -qm First) && git add app`,
    "inside another": `${scaffold} && git init -q app/deep`,
  })) {
    test(`the files of a repository that the agent made are in the diff: ${how}`, async () => {
      const repo = repository({ ".gitignore": "node_modules\n" });
      const result = await work(repo.cwd, [{ run: line }], { apply: true });
      assert.deepEqual([result.changedFiles, read(repo.cwd, "app/a.js")], [[join(repo.cwd, "app/a.js")], "work\n"]);
    });
  }

  test("the caller's nested repository is left out, and never overwritten", async () => {
    const repo = repository();
    repo.git("init", "-q", "nested");
    repo.write({ "nested/a.txt": "mine\n" });
    const result = await work(repo.cwd, [{ write: "nested/a.txt", content: "theirs\n" }], { apply: true });
    assert.match(result.notices.join(), /nested\/ is a repository of its own/);
    assert.deepEqual([result.error?.code, read(repo.cwd, "nested/a.txt")], ["conflict", "mine\n"]);
  });

  for (const [move, isDirty] of [
    ["checkout -q other", true],
    ["checkout -q other", false],
    ["reset -q --hard other", false],
  ]) {
    test(`other history is never passed off as the run's work: ${move}, uncommitted files ${isDirty}`, async () => {
      const repo = repository();
      repo.git("checkout", "-qb", "other");
      repo.write({ "theirs.txt": "x" });
      repo.git("add", ".");
      repo.git("commit", "-m", "Other");
      repo.git("checkout", "-q", "main");
      if (isDirty) repo.write({ "untracked.txt": "mine" });
      const result = await work(repo.cwd, [{ run: `git ${move}; echo work > a.txt` }], { apply: true });
      assert.deepEqual(
        [result.error?.code, kept(result).diff, read(repo.cwd, "a.txt")],
        ["worktree_failed", "", "one\n"],
      );
      const worktree = await openWorktree(kept(result));
      await assert.rejects(worktree.apply(), { message: /other history/ });
      execSync(/`(git .*)`/.exec(result.error?.hint ?? "")?.[1] as string, { stdio: "pipe" });
      assert.deepEqual((await worktree.apply()).changedFiles, [join(repo.cwd, "a.txt")]);
    });
  }

  test("a branch of the agent's own is no other history", async () => {
    const line = `git checkout -qb fix && echo work > a.txt && ${GIT} commit -qam Fix`;
    assert.match(kept(await work(repository().cwd, [{ run: line }])).diff, /^\+work$/m);
  });

  test("large uncommitted files leave no lasting growth, and the caller's own objects stay", async () => {
    const repo = repository({ "tracked.bin": "" });
    const dangling = execFileSync("git", ["hash-object", "-w", "--stdin"], { cwd: repo.cwd, input: "mine" });
    repo.write({ "staged.bin": randomBytes(300_000) });
    repo.git("add", "staged.bin");
    const count = () => repo.git("count-objects");
    const before = count();
    for (let round = 0; round < 3; round++) {
      repo.write({ "data/big.bin": randomBytes(300_000), "tracked.bin": randomBytes(300_000) });
      assert.equal((await work(repo.cwd, [])).worktree, undefined);
    }
    assert.deepEqual([count(), repo.git("cat-file", "-p", String(dangling).trim())], [before, "mine"]);
    repo.git("fsck", "--strict");
  });

  test("files that come and go in the caller's tree fail no run", async (t) => {
    const repo = repository();
    const churn =
      "for (let i = 0; ; i++) { fs.writeFileSync('t' + i, 'x'.repeat(9999)); fs.rmSync('t' + (i - 5), { force: true }); }";
    const busy = spawn(process.execPath, ["-e", churn], { cwd: repo.cwd });
    t.after(() => busy.kill());
    for (let round = 0; round < 25; round++) await (await createWorktree({ cwd: repo.cwd })).discard();
    assert.equal(repo.worktreeCount(), 1);
  });

  test("a filter that keeps its key in git's folder, as git-crypt does, works", async () => {
    const repo = repository({ ".gitattributes": "secret filter=git-crypt\n" });
    mkdirSync(join(repo.cwd, ".git/git-crypt/keys"), { recursive: true });
    writeFileSync(join(repo.cwd, ".git/git-crypt/keys/default"), "n-za-m");
    const filter = 'key=$(cat "$(git rev-parse --git-dir)/git-crypt/keys/default") && tr a-z "$key"';
    for (const [name, value] of Object.entries({ clean: filter, smudge: filter, required: "true" })) {
      repo.git("config", `filter.git-crypt.${name}`, value);
    }
    repo.write({ secret: "plain\n" });
    repo.git("add", ".");
    repo.git("commit", "-m", "Secret");
    await work(repo.cwd, [{ run: "echo more >> secret" }], { apply: true });
    assert.deepEqual(
      [read(repo.cwd, "secret"), existsSync(join(repo.cwd, ".git/git-crypt/keys"))],
      ["plain\nmore\n", true],
    );
  });
});

test("the command lists, shows, applies and discards, from any folder", async () => {
  const repo = repository({ "a.txt": "one\n", "sub/b.txt": "one\n" });
  const { id } = kept(await work(repo.cwd, [{ run: "echo two | tee a.txt sub/b.txt" }]));
  const command = (...args) => subagent(["worktree", ...args], { cwd: join(repo.cwd, "sub") });
  assert.match((await command("list")).stdout, new RegExp(`^${id} +idle +scripted +\\S+ +Work$`, "m"));
  assert.deepEqual(
    JSON.parse((await command("list", "--json")).stdout).map((one) => one.id),
    [id],
  );
  assert.match((await command("diff", id)).stdout, /^\+two$/m);
  assert.equal((await command("apply", id)).stdout, "changed: ../a.txt\nchanged: b.txt");
  assert.equal((await command("discard", id)).stdout, `Removed the worktree ${id}.`);
  const { exitCode, stderr } = await command("apply", id);
  assert.deepEqual([exitCode, /subagent worktree list/.test(stderr)], [2, true]);
});

test("an MCP host reaches only the worktrees, and lands only the files, that its ceiling covers", async (t) => {
  const repo = repository({ "app/a.txt": "one\n", "lib/b.txt": "one\n" });
  const app = join(repo.cwd, "app");
  const made = async (cwd, line) => kept(await work(cwd, [{ run: line }])).id;
  const [foreign, wide, settings] = [
    await made(repo.cwd, "echo two > app/a.txt"),
    await made(app, "echo two | tee a.txt ../lib/b.txt"),
    await made(app, "echo {} > .mcp.json"),
  ];
  const agent = scriptedAgent({ turns: [["Done."], [{ write: "a.txt", content: "two\n" }, "Fixed."]] });
  const mcp = await hostFor(t, agent, ["--allow", "edit", "--allow-command", "grep two a.txt"], { cwd: app });
  assert.match((await mcp.delegate({ allow: "edit", check: "rm -rf ~" })).text, /no command that this run may use/);
  const { text } = await mcp.delegate({ allow: "edit", worktree: true, check: "grep two a.txt" });
  const id = /Worktree id: "(\w+)"/.exec(text)?.[1];

  assert.deepEqual((await mcp.call("list_worktrees", {})).text.match(/(?<="id":")\w+/g), [wide, settings, id]);
  assert.match((await mcp.call("diff_worktree", { id: foreign })).text, /no worktree/);
  for (const one of [wide, settings])
    assert.match((await mcp.call("apply_worktree", { id: one })).text, /^denied: Nothing/);
  assert.match((await mcp.call("diff_worktree", { id })).text, /<untrusted-.*\+two/s);
  await mcp.call("apply_worktree", { id });
  assert.match((await mcp.call("discard_worktree", { id })).text, /^Removed/);
  assert.equal(repo.git("status", "--short"), " M app/a.txt");

  const reader = await hostFor(t, agent, [], { cwd: app });
  const { tools } = await reader.client.listTools();
  assert.deepEqual(
    tools.map(({ name }) => name).filter((name) => name.includes("worktree")),
    ["list_worktrees", "diff_worktree"],
  );
});
