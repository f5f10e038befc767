import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { createWorktree, listWorktrees } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { replaceFiles } from "../../src/worktree/replace.js";
import { batch, resultsById, taskFor } from "../cli/batch-support.js";
import { sandbox, subagent } from "../support/sandbox.js";
import { kept, read, repository, work } from "./repository.js";

const LINES = Array.from({ length: 40 }, (_, index) => `line ${index + 1}\n`).join("");
const edit = (line, word, file = "a.txt") => `sed -i.old '${line}s/.*/${word}/' ${file} && rm ${file}.old`;
const listing = (cwd) =>
  execSync("find . -name .git -prune -o -type l -print -o -type f -exec cksum {} + | sort", { cwd, encoding: "utf8" });

async function changed(repo, line) {
  const worktree = await createWorktree({ cwd: repo.cwd });
  execSync(line, { cwd: worktree.path });
  return worktree;
}

describe("apply", { concurrency: 2 }, () => {
  test("merges into uncommitted edits and later commits, and leaves the index and the object store alone", async () => {
    const repo = repository({ "a.txt": LINES, "old.txt": LINES.toUpperCase() });
    const worktree = await changed(
      repo,
      `${edit(5, "theirs")} && ${edit(5, "theirs", "old.txt")} && echo new > new.txt`,
    );
    repo.git("mv", "old.txt", "moved.txt");
    repo.git("commit", "-m", "Move");
    execSync(`${edit(20, "staged")} && git add a.txt && ${edit(30, "unstaged")}`, repo);
    chmodSync(join(repo.cwd, "a.txt"), 0o600);
    const index = readFileSync(join(repo.cwd, ".git/index"));
    const { changedFiles } = await worktree.apply();
    assert.deepEqual(
      changedFiles,
      ["a.txt", "moved.txt", "new.txt"].map((name) => join(repo.cwd, name)),
    );
    assert.deepEqual(read(repo.cwd, "a.txt").match(/^[a-z]+$/gm), ["theirs", "staged", "unstaged"]);
    assert.deepEqual(
      [readFileSync(join(repo.cwd, ".git/index")), statSync(changedFiles[0]).mode & 0o777],
      [index, 0o600],
    );
    const objects = repo.git("count-objects");
    assert.deepEqual([await worktree.apply(), repo.git("count-objects")], [{ changedFiles: [] }, objects]);
  });

  test("carries binary files, modes, links, odd names, and files that become folders", async () => {
    const repo = repository({ file: "x", "folder/a": "x", "gone/a": "x", "x.sh": "", "crlf.txt": "a\r\n" });
    const worktree = await changed(
      repo,
      String.raw`rm -r file folder gone; mkdir file; echo a > file/a; ln -s x.sh folder; chmod +x x.sh
      printf '\0\377' > blob; printf 'b\r\n' >> crlf.txt; echo a > '-é "q" *.txt'`,
    );
    await worktree.apply();
    assert.equal(listing(repo.cwd), listing(worktree.path));
    assert.deepEqual(
      [statSync(join(repo.cwd, "x.sh")).mode & 0o100, existsSync(join(repo.cwd, "gone"))],
      [0o100, false],
    );
  });

  for (const [kind, ours, theirs, named] of [
    ["the same line", edit(5, "ours"), edit(5, "theirs"), "a.txt"],
    ["an edit and a deletion", edit(5, "ours"), "rm a.txt", "a.txt"],
    ["two new files", "echo ours > b", "echo theirs > b", "b"],
    ["a file and a folder", "echo ours > b", "mkdir b; echo theirs > b/c", "b"],
    ["an ignored file", "echo ours > out", "rm .gitignore; echo theirs > out", "out"],
    ["an ignored folder", "mkdir out; echo ours > out/a", "rm .gitignore; echo theirs > out", "out"],
    ["an ignored link", "ln -s ../home out", "rm .gitignore; mkdir out; echo theirs > out/a", "out/a"],
    [
      "an edit that git was told to skip",
      `git update-index --assume-unchanged a.txt; ${edit(5, "ours")}`,
      edit(5, "theirs"),
      "a.txt",
    ],
  ]) {
    test(`changes nothing, and names the file, on a conflict over ${kind}`, async () => {
      const repo = repository({ "a.txt": LINES, ".gitignore": "out\n" });
      const worktree = await changed(repo, `${theirs}; echo fine > 0.txt`);
      execSync(ours, repo);
      const before = listing(repo.cwd);
      await assert.rejects(worktree.apply(), { code: "conflict", message: new RegExp(`in: ${named}\\.$`) });
      assert.equal(listing(repo.cwd), before);
    });
  }

  test("lands later work, and again what the caller has taken back", async () => {
    const repo = repository({ "a.txt": LINES, "b.txt": LINES });
    const worktree = await changed(repo, `${edit(5, "first")} && ${edit(5, "first", "b.txt")} && touch temporary`);
    await worktree.apply();
    repo.git("checkout", "b.txt");
    execSync(`${edit(5, "second")} && rm temporary`, { cwd: worktree.path });
    await worktree.apply();
    assert.equal(listing(repo.cwd), listing(worktree.path));
    assert.deepEqual(await worktree.discard(), {});
  });

  test("writes a file outside a sparse checkout, and line ends as the checkout has them", async () => {
    const repo = repository({ "in/a.txt": "a\n", "out/b.txt": "b\n", ".gitattributes": "*.bat text eol=crlf\n" });
    repo.git("sparse-checkout", "set", "in");
    await (await changed(repo, "mkdir new; echo c > new/c.bat")).apply();
    assert.deepEqual([read(repo.cwd, "new/c.bat"), existsSync(join(repo.cwd, "out"))], ["c\r\n", false]);
  });

  test("puts back what it has written when a later file cannot be", () => {
    const [top, fresh, old] = [
      repository({ a: "old", gone: "old" }),
      repository({ a: "new", "b/c": "new" }),
      sandbox(),
    ].map(({ cwd }) => cwd);
    const before = listing(top);
    const change = (path, from, to) => ({ path, before: { mode: from, id: "" }, after: { mode: to, id: "" } });
    const [FILE, NONE] = ["100644", "000000"];
    const changes = [
      change("a", FILE, FILE),
      change("gone", FILE, NONE),
      change("b/c", NONE, FILE),
      change("z", NONE, FILE),
    ];
    assert.throws(() => replaceFiles(changes, { top, fresh, kept: old }), { message: /^Nothing was applied: ENOENT/ });
    assert.equal(listing(top), before);
  });

  test("lands every one of many at once, from this process and others", async () => {
    const repo = repository({ "a.txt": LINES });
    const lines = [2, 8, 14, 20, 26, 32];
    const worktrees = await Promise.all(lines.map((line) => changed(repo, edit(line, "changed"))));
    await Promise.all(
      worktrees.map((one, index) => (index % 2 ? one.apply() : subagent(["worktree", "apply", one.id]))),
    );
    assert.equal(read(repo.cwd, "a.txt").match(/changed/g)?.length, lines.length);
  });

  test("whatever both sides did, either all of it is there or nothing has changed", async () => {
    const step = fc.record({ file: fc.constantFrom("a", "b", "d/c"), line: fc.integer({ min: 0, max: 4 }) });
    const side = fc.uniqueArray(step, { minLength: 1, maxLength: 3, selector: ({ file }) => file });
    const script = (steps, word) =>
      steps.map(({ file, line }) => (line ? edit(line * 8, word, file) : `rm ${file}`)).join("; ");
    const filesOf = () => Object.fromEntries(["a", "b", "d/c"].map((name) => [name, LINES.replaceAll("line", name)]));
    for (const [ours, theirs] of await fc.sample(fc.tuple(side, side), { seed: 13, numRuns: 15 })) {
      const repo = repository(filesOf());
      const worktree = await changed(repo, script(theirs, "theirs"));
      execSync(script(ours, "ours"), repo);
      const clash = ours.some((one) =>
        theirs.some((other) => one.file === other.file && (one.line ? [0, one.line].includes(other.line) : other.line)),
      );
      const expected = repository(filesOf());
      execSync(`${script(ours, "ours")}; ${clash ? "" : `${script(theirs, "theirs")};`} true`, {
        ...expected,
        stdio: "pipe",
      });
      const code = await worktree.apply().then(
        () => undefined,
        (error) => error.code,
      );
      assert.deepEqual([code, listing(repo.cwd)], [clash ? "conflict" : undefined, listing(expected.cwd)]);
    }
  });
});

describe("a run with `apply`", { concurrency: 2 }, () => {
  const WRITE = { write: "a.txt", content: "work\n" };

  test("lands a success, and leaves no worktree", async () => {
    const repo = repository();
    const args = ["run", "custom", "--command", scriptedAgent([WRITE, "ok"]).commandLine, "--allow", "edit"];
    const { exitCode, stderr } = await subagent([...args, "--apply", "Work"], { cwd: repo.cwd });
    assert.deepEqual(
      [exitCode, read(repo.cwd, "a.txt"), repo.branches(), repo.worktreeCount()],
      [0, "work\n", ["main"], 1],
    );
    assert.match(stderr, /^applied: a\.txt$/m);
    assert.match(stderr, /go on with --apply --resume /);
  });

  test("lands no failure and no conflict, and keeps the work", async () => {
    const repo = repository();
    const crashed = await work(repo.cwd, [WRITE, { exit: 3 }], { apply: true });
    const clashing = await work(repo.cwd, [WRITE, { run: `echo mine > ${repo.cwd}/a.txt` }], { apply: true });
    assert.deepEqual(
      [crashed, clashing].map(({ error, applied }) => [error?.code, applied]),
      [
        ["crashed", false],
        ["conflict", false],
      ],
    );
    assert.deepEqual(
      [repo.cwd, kept(crashed).path, kept(clashing).path].map((top) => read(top, "a.txt")),
      ["mine\n", "work\n", "work\n"],
    );
  });

  test("keeps the worktree for an ignored file that the agent wrote, but not for one that a command left", async () => {
    const repo = repository({ ".gitignore": "*.out\n" });
    const written = await work(repo.cwd, [WRITE, { write: "report.out" }], { apply: true });
    assert.match(written.notices.join(), /is kept: git does not take in report\.out/);
    const left = await work(repo.cwd, [{ run: "touch b.txt cache.out" }], { apply: true });
    assert.match(left.notices.join(), /such as cache\.out\. To get that back/);
    assert.deepEqual(
      (await listWorktrees({ cwd: repo.cwd })).map(({ id }) => id),
      [kept(written).id],
    );
  });

  test("is a flag of batch, with the check", async () => {
    const repo = repository({ "a.txt": LINES });
    const tasks = [2, 20].map((line) =>
      taskFor(scriptedAgent({ turns: [["Done."], [{ run: edit(line, "fixed") }, "ok"]] }), { id: line }),
    );
    const lazy = taskFor(scriptedAgent([{ write: "b.txt" }, "ok"]), { id: "lazy", check: "false", checkRetries: 0 });
    const flags = [
      "--allow",
      "workspace",
      "--apply",
      "--check-command",
      "grep -c fixed a.txt",
      "--concurrency",
      "3",
      "--json",
    ];
    const results = resultsById((await batch([...tasks, lazy], flags, { cwd: repo.cwd })).stdout);
    assert.deepEqual([results[2].applied, results[20].applied, results.lazy.error.code], [true, true, "check_failed"]);
    assert.deepEqual(
      [read(repo.cwd, "a.txt").match(/fixed/g)?.length, existsSync(join(repo.cwd, "b.txt"))],
      [2, false],
    );
  });
});
