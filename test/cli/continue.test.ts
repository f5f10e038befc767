import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox, subagent } from "../support/sandbox.js";
import { read, repository } from "../worktree/repository.js";

const runner =
  (agent, cwd) =>
  (...args) =>
    subagent(["run", "custom", "--command", agent.commandLine, ...args], { cwd });

test("--continue goes on with this folder's last session with this agent, also after a kill", async () => {
  const agent = scriptedAgent({ when: { second: { hang: true } }, steps: { echo: "sessionId" } });
  const run = runner(agent, sandbox().cwd);
  await run("first");
  const killed = run("second");
  await eventually(() => agent.prompts().length === 2);
  killed.kill("SIGKILL");
  await killed;
  await runner(agent, sandbox().cwd)("elsewhere");
  assert.equal((await run("--continue", "third")).stdout, agent.received("session/prompt")[1].params.sessionId);

  const none = await runner(agent, sandbox().cwd)("--continue", "hi");
  assert.deepEqual([none.exitCode, /No earlier session/.test(none.stderr)], [2, true]);
  assert.equal((await run("--continue", "--resume", "x", "hi")).exitCode, 2);
});

test("--continue stays in the session's worktree, and gets its path back after that has landed", async () => {
  const repo = repository();
  const agent = scriptedAgent([{ run: "echo more >> a.txt" }, { echo: "cwd" }]);
  const run = runner(agent, repo.cwd);
  const folders: string[] = [];
  for (const flags of [["--worktree"], ["--continue"], ["--continue", "--apply"], ["--continue", "--apply"]]) {
    folders.push((await run("--allow", "all", ...flags, "Work")).stdout);
  }
  assert.deepEqual([new Set(folders).size, agent.received("session/new").length], [1, 1]);
  assert.deepEqual([read(repo.cwd, "a.txt"), repo.worktreeCount()], [`one\n${"more\n".repeat(4)}`, 1]);
});
