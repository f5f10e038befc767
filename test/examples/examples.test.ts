import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, test } from "node:test";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { execa } from "execa";
import { ROOT, sandbox, subagent } from "../support/sandbox.js";
import { repository } from "../worktree/repository.js";
import { runExample } from "./run-example.js";

const json = (value) => JSON.stringify(value);
const playedBy = (gemini, claude = gemini) => ({
  PI_ACP_GEMINI_CMD: gemini.commandLine,
  PI_ACP_CLAUDE_CMD: claude.commandLine,
});

test("the examples type-check, and their README names each", async () => {
  const folder = join(ROOT, "examples");
  await execa("tsc", ["--project", folder], { cwd: ROOT, preferLocal: true });
  const readme = readFileSync(join(folder, "README.md"), "utf8");
  for (const file of readdirSync(folder).filter((name) => name.endsWith(".ts"))) assert.ok(readme.includes(file), file);
});

describe("parallel-review", () => {
  const race = { file: "b.ts", line: 7, problem: "A race" };
  const review = (...agents) => runExample("parallel-review", ["gemini", "claude"], { env: playedBy(...agents) });

  test("puts what both vendors found first", async () => {
    const typo = { file: "a.ts", line: 1, problem: "A typo" };
    const { stdout, exitCode } = await review(
      scriptedAgent(json({ findings: [typo, race] })),
      scriptedAgent(json({ findings: [{ ...race, problem: "No lock" }] })),
    );
    assert.equal(stdout, "b.ts:7\n  gemini: A race\n  claude: No lock\na.ts:1\n  gemini: A typo");
    assert.equal(exitCode, 0);
  });

  test("keeps one review when the other vendor fails", async () => {
    const { stdout, stderr, exitCode } = await review(
      scriptedAgent(faults.rateLimited),
      scriptedAgent(json({ findings: [race] })),
    );
    assert.equal(stdout, "b.ts:7\n  claude: A race");
    assert.match(stderr, /^gemini failed: /);
    assert.equal(exitCode, 1);
  });
});

describe("edit-then-review", () => {
  async function editAndReview(verdict) {
    const repo = repository();
    const reviewer = scriptedAgent(json(verdict));
    const env = playedBy(scriptedAgent([{ write: "a.txt", content: "two\n" }, "Done."]), reviewer);
    const ended = await runExample("edit-then-review", ["Count on", "gemini", "claude"], { cwd: repo.cwd, env });
    return { ...ended, repo, reviewer };
  }

  test("shows the reviewer the diff, leaves the files alone, and prints a command that takes the change", async () => {
    const { stdout, stderr, exitCode, repo, reviewer } = await editAndReview({ approved: true, reason: "Fine" });
    assert.equal(exitCode, 0, stderr);
    assert.match(reviewer.prompts()[0], /-one\n\+two\n/);
    assert.equal(repo.git("status", "--short"), "");
    await subagent(/subagent (.*)/.exec(stdout)[1].split(" "));
    assert.equal(readFileSync(join(repo.cwd, "a.txt"), "utf8"), "two\n");
  });

  test("fails on an objection, and still names the branch", async () => {
    const { stdout, stderr, exitCode, repo } = await editAndReview({ approved: false, reason: "Wrong number" });
    assert.deepEqual([exitCode, stderr], [1, "claude objects: Wrong number"]);
    assert.equal(repo.git("show", `${/on branch (\S+),/.exec(stdout)[1]}:a.txt`), "two");
  });
});

test("describe-change prints checked JSON, after a bad branch name has been sent back", async () => {
  const repo = repository();
  repo.write({ "a.txt": "two\n" });
  repo.git("add", "a.txt");
  const good = {
    commit: { subject: "Count to two", body: "One was too few." },
    branch: "fix/count",
    pullRequest: { title: "Count to two", body: "More." },
  };
  const agent = scriptedAgent({ turns: [json({ ...good, branch: "my branch; rm" }), json(good)] });
  const { stdout, stderr } = await runExample("describe-change", ["gemini"], { cwd: repo.cwd, env: playedBy(agent) });
  assert.deepEqual(JSON.parse(stdout), good, stderr);
  assert.match(agent.prompts()[0], /\+two/);
  assert.match(agent.prompts()[1], /not accepted:\n- .*branch/);
});

// e2e/ssh.test.ts runs it against a real sshd.
test("over-ssh runs the agent through a stand-in for ssh", { skip: process.platform === "win32" }, async () => {
  const { cwd, home: bin } = sandbox();
  const agent = scriptedAgent({ modes: ["auto", "default"], steps: [{ write: "a.txt" }, { echo: "mode" }] });
  agent.writeExecutable(join(bin, "claude-agent-acp"));
  writeFileSync(join(bin, "ssh"), '#!/bin/sh\nfor last; do :; done\ncd / && exec sh -c "$last"\n', { mode: 0o755 });
  const env = { PATH: [bin, process.env.PATH].join(delimiter) };
  const { stdout, stderr } = await runExample("over-ssh", ["box", "Go"], { cwd, env });
  assert.equal(stdout, `default\nChanged on box: ${join(cwd, "a.txt")}`, stderr);
  assert.deepEqual(agent.running(), []);
});
