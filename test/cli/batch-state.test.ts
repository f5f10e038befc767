import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";
import { read, repository } from "../worktree/repository.js";
import { batch, resultsById, taskFor } from "./batch-support.js";

const WORK = [{ run: "echo once >> log.txt" }, { gate: "never" }];
const GOES_ON = { interrupted: [{ run: "echo more >> log.txt" }, { echo: "sessionId" }] };

/** Starts a batch, and ends it by `signal` once its task has acted. Returns the way to run it again. */
async function cutShort(agent, fields, cwd, signal: NodeJS.Signals = "SIGKILL") {
  const flags = ["--json", "--allow", "all", "--state", join(cwd, "state")];
  const again = (...more) => batch([taskFor(agent, { id: "a", ...fields })], [...flags, ...more], { cwd });
  const running = again();
  await eventually(() => hasLog(agent));
  const second = await again();
  assert.deepEqual([second.exitCode, /in use by process/.test(second.stderr)], [2, true]);
  running.kill(signal);
  await running;
  return again;
}

function hasLog(agent) {
  try {
    return read(agent.received("session/new")[0].params.cwd, "log.txt") === "once\n";
  } catch {
    return false;
  }
}

for (const signal of ["SIGKILL", "SIGINT"] as const) {
  test(`after ${signal} a task goes on in its own session and worktree, and lands once`, async () => {
    const repo = repository();
    const agent = scriptedAgent({ when: GOES_ON, steps: WORK });
    const again = await cutShort(agent, { apply: true }, repo.cwd, signal);
    const second = await again();
    const { a } = resultsById(second.stdout);
    assert.deepEqual(
      [a.answer, a.applied, a.changedFiles],
      [agent.received("session/prompt")[0].params.sessionId, true, [join(repo.cwd, "log.txt")]],
    );
    assert.deepEqual([read(repo.cwd, "log.txt"), repo.branches()], ["once\nmore\n", ["main"]]);
    assert.equal(repo.git("status", "--porcelain"), "?? log.txt");

    const third = await again();
    assert.deepEqual([resultsById(third.stdout).a, agent.prompts().length, agent.running()], [a, 2, []]);
    assert.match(third.stderr, /^1 had ended in an earlier run/);
  });
}

test("a task that has acted and cannot go on fails and says where its work is, until --retry-failed", async () => {
  const repo = repository();
  const agent = scriptedAgent({ resume: [], when: GOES_ON, steps: WORK });
  const again = await cutShort(agent, { worktree: true }, repo.cwd);
  const second = await again();
  const { error, worktree, acted } = resultsById(second.stdout).a;
  assert.deepEqual([second.exitCode, error.code, acted, agent.prompts().length], [1, "resume_failed", true, 1]);
  assert.ok(error.hint.includes(worktree.path) && error.hint.includes("--retry-failed"));
  assert.match(worktree.diff, /^\+once$/m);

  const third = resultsById((await again("--retry-failed")).stdout).a;
  assert.deepEqual([third.status, third.worktree.id], ["success", worktree.id]);
});

test("a task that had not acted starts afresh if its session is lost", async () => {
  const { cwd } = sandbox();
  const agent = scriptedAgent({ resume: [], launches: [faults.hang] });
  const again = () => batch([taskFor(agent, { id: "a" })], ["--json", "--state", "state"], { cwd });
  const running = again();
  await eventually(() => agent.prompts().length === 1);
  running.kill("SIGKILL");
  await running;
  const { a } = resultsById((await again()).stdout);
  assert.deepEqual([a.answer, agent.prompts()], ["ok", ["Go", "Go"]]);
  assert.match(a.notices.join(), /started afresh/);
});

test("lines without an id keep their results when other lines come and go", async () => {
  const { cwd } = sandbox();
  const agent = scriptedAgent([{ echo: "prompt" }]);
  const run = (prompts) =>
    batch(
      prompts.map((prompt) => taskFor(agent, { prompt })),
      ["--json", "--state", "s"],
      { cwd },
    );
  await run(["x", "y", "y"]);
  const results = resultsById((await run(["new", "y", "x", "y", "y"])).stdout);
  assert.deepEqual(
    [1, 2, 3, 4, 5].map((line) => results[`line-${line}`].answer),
    ["new", "y", "x", "y", "y"],
  );
  assert.deepEqual(agent.prompts().toSorted(), ["new", "x", "y", "y", "y"]);
});

test("flags that need another are refused, and nothing runs", async () => {
  const agent = scriptedAgent();
  for (const [flags, fields, complaint] of [
    [["--retry-failed"], {}, /Add --state/],
    [["--batch-id", "x"], {}, /Add --temporal/],
    [[], { repository: "/x" }, /Add --temporal/],
    [["--state", process.execPath], {}, /Cannot keep state in/],
  ] as const) {
    const { exitCode, stderr } = await batch([taskFor(agent, fields)], [...flags]);
    assert.deepEqual([exitCode, complaint.test(stderr), agent.processes()], [2, true, []], stderr);
  }
});
