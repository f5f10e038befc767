import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";
import { read, repository } from "../worktree/repository.js";
import { poolFor } from "./support.js";

const { cwd } = sandbox();
const gated = (script = {}) => scriptedAgent({ when: { first: [{ gate: "go" }, "ok"] }, ...script });

test("the next task's agent is ready when the slot is, and gets no prompt before", async (t) => {
  const pool = poolFor(t, { concurrency: 1 });
  const agent = gated({ steps: { echo: "pid" } });
  const turns = ["first", "second", "third"].map((prompt) => pool.run(agent, { prompt, cwd }));
  await eventually(() => agent.received("session/new").length === 2);
  await sleep(300);
  assert.deepEqual([agent.prompts(), agent.processes().length], [["first"], 2]);
  const early = agent.processes()[1].pid;
  agent.open("go");
  const [, second, third] = await Promise.all(turns);
  assert.deepEqual([second.answer, third.status], [String(early), "success"]);
  assert.deepEqual([agent.processes().length, agent.running()], [3, []]);
});

test("with startAhead 0 a queued task starts nothing", async (t) => {
  const pool = poolFor(t, { concurrency: 1, startAhead: 0 });
  const agent = gated();
  for (const prompt of ["first", "second"]) pool.start(agent, { prompt, cwd });
  await eventually(() => agent.prompts().length === 1);
  await sleep(500);
  assert.equal(agent.processes().length, 1);
});

test("an agent that dies while it waits is replaced, and the wait is no part of the time limit", async (t) => {
  const pool = poolFor(t, { concurrency: 1 });
  const agent = gated();
  pool.start(agent, { prompt: "first", cwd });
  const second = pool.run(agent, { prompt: "second", cwd, idleTimeoutMs: 1500 });
  await eventually(() => agent.received("session/new").length === 2);
  process.kill(agent.processes()[1].pid, "SIGKILL");
  await sleep(1600);
  agent.open("go");
  assert.deepEqual([(await second).answer, agent.prompts()], ["ok", ["first", "second"]]);
});

test("a task that starts ahead in a worktree sees what the one before it has landed", async (t) => {
  const pool = poolFor(t, { concurrency: 1 });
  const repo = repository();
  const agent = scriptedAgent({
    when: {
      first: [{ gate: "go" }, { write: "a.txt", content: "two\n" }, "ok"],
      second: [{ run: "cp a.txt b.txt" }, "ok"],
    },
  });
  const turns = ["first", "second"].map((prompt) =>
    pool.run(agent, { prompt, cwd: repo.cwd, allow: "all", apply: true }),
  );
  await eventually(() => agent.received("initialize").length === 2);
  // The session reads the project's instructions, which the first task may still change.
  assert.equal(agent.received("session/new").length, 1);
  agent.open("go");
  const [, second] = await Promise.all(turns);
  assert.deepEqual([read(repo.cwd, "b.txt"), second.changedFiles.length, repo.worktreeCount()], ["two\n", 1, 1]);
});

test("a task that is cancelled after its start ahead leaves no process and no worktree", async (t) => {
  const pool = poolFor(t, { concurrency: 1 });
  const repo = repository();
  const agent = gated();
  pool.start(agent, { prompt: "first", cwd });
  const second = pool.start(agent, { prompt: "second", cwd: repo.cwd, worktree: true, allow: "edit" });
  await eventually(() => agent.received("initialize").length === 2);
  const { status, worktree } = await second.cancel();
  assert.deepEqual([status, worktree, agent.running().length, repo.branches()], ["cancelled", undefined, 1, ["main"]]);
});
