import assert from "node:assert/strict";
import { test } from "node:test";
import { createPool } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";

const { cwd } = sandbox();
const HANG = { hang: true } as const;

function poolFor(t, options = {}) {
  const pool = createPool(options);
  t.after(() => pool.close());
  const started: string[] = [];
  const start = (agent, prompt, more = {}) =>
    pool.start(agent, { prompt, cwd, onStart: () => started.push(prompt), ...more });
  return { pool, started, start };
}

test("tasks start in order, within the overall limit, and an agent at its own limit holds up no other", async (t) => {
  const { started, start } = poolFor(t, { concurrency: 2, perAgent: { slow: 1 } });
  const slow = scriptedAgent({ name: "slow", steps: [{ gate: "go" }, "slow"] });
  const quick = scriptedAgent({ name: "quick", steps: [{ gate: "go" }, "quick"] });
  const turns = [start(slow, "s1"), start(slow, "s2"), start(quick, "q1"), start(quick, "q2")];
  await eventually(() => slow.prompts().length + quick.prompts().length === 2);
  assert.deepEqual(started, ["s1", "q1"]);
  quick.open("go");
  await turns[3].wait();
  assert.deepEqual(started, ["s1", "q1", "q2"]);
  slow.open("go");
  const results = await Promise.all(turns.map((turn) => turn.wait()));
  assert.deepEqual(
    results.map((result) => result.text),
    ["slow", "slow", "quick", "quick"],
  );
});

test("a queued task can be cancelled, sends no prompt, and does not run out of time while it waits", async (t) => {
  const { started, start } = poolFor(t, { concurrency: 1 });
  const agent = scriptedAgent({ when: { first: HANG } });
  const controller = new AbortController();
  const first = start(agent, "first");
  const queued = [
    start(agent, "by cancel", { timeoutMs: 1 }),
    start(agent, "by signal", { signal: controller.signal }),
    start(agent, "already aborted", { signal: AbortSignal.abort() }),
  ];
  const last = start(agent, "last");
  await eventually(() => agent.prompts().length === 1);
  controller.abort();
  for (const result of [await queued[0].cancel(), await queued[1].wait(), await queued[2].wait()]) {
    assert.deepEqual([result.status, result.agent, result.durationMs], ["cancelled", "scripted", 0]);
  }
  await first.cancel();
  assert.equal((await last.wait()).text, "ok");
  assert.deepEqual(started, ["first", "last"]);
  assert.deepEqual([agent.prompts().toSorted(), agent.running()], [["first", "last"], []]);
});

test("tasks that resume one conversation run one at a time and in order, without holding a slot", async (t) => {
  const { pool, started, start } = poolFor(t, { concurrency: 2 });
  const agent = scriptedAgent({ when: { two: [{ gate: "go" }, "ok"], four: { echo: "history" } } });
  const { sessionId: resume } = await pool.run(agent, { prompt: "one", cwd });
  const [, three, four] = ["two", "three", "four"].map((prompt) => start(agent, prompt, { resume }));
  await three.cancel();
  await start(agent, "unrelated").wait();
  assert.deepEqual(started, ["two", "unrelated"]);
  agent.open("go");
  assert.deepEqual((await four.wait()).text.trim().split("\n"), ["one", "two"]);
});

test("usage sums over tasks, failed ones too, and is absent until one reports any", async (t) => {
  const { pool } = poolFor(t);
  const usage = { inputTokens: 3, outputTokens: 2, totalTokens: 5 };
  const agent = scriptedAgent({ when: { fail: [{ usage }, "cut", { stop: "max_tokens" }] }, steps: [{ usage }, "ok"] });
  assert.equal(pool.usage, undefined);
  const results = await Promise.all(["pass", "fail"].map((prompt) => pool.run(agent, { prompt, cwd })));
  assert.deepEqual(
    results.map((result) => [result.status, result.usage]),
    [
      ["success", usage],
      ["error", usage],
    ],
  );
  assert.deepEqual(pool.usage, { inputTokens: 6, outputTokens: 4, totalTokens: 10 });
});

test("close cancels running and queued tasks, leaves no process, and refuses new work", async (t) => {
  const { pool, start } = poolFor(t, { concurrency: 1 });
  const agent = scriptedAgent(faults.ignoresEverything);
  const spare = scriptedAgent();
  await pool.warm(spare, { cwd });
  const turns = ["running", "queued"].map((p) => start(agent, p, { cancelTimeoutMs: 50, shutdownTimeoutMs: 300 }));
  await eventually(() => agent.pids().length === 3);
  await pool[Symbol.asyncDispose]();
  assert.deepEqual([...agent.running(), ...spare.running()], []);
  for (const turn of turns) assert.equal((await turn.wait()).status, "cancelled");
  assert.equal((await pool.run(agent, { prompt: "late", cwd })).error?.code, "closed");
  await assert.rejects(pool.warm(agent, { cwd }), { code: "closed" });
  assert.deepEqual(agent.prompts(), ["running"]);
});

test("thousands of tasks share one signal without a warning", async (t) => {
  const { start } = poolFor(t, { concurrency: 1 });
  const warnings: Error[] = [];
  process.on("warning", (warning) => warnings.push(warning));
  const agent = scriptedAgent([HANG]);
  const controller = new AbortController();
  const turns = Array.from({ length: 2000 }, () => start(agent, "wait", { signal: controller.signal }));
  await eventually(() => agent.prompts().length === 1);
  controller.abort();
  const results = await Promise.all(turns.map((turn) => turn.wait()));
  assert.deepEqual([...new Set(results.map((result) => result.status))], ["cancelled"]);
  assert.ok(agent.processes().length <= 2);
  assert.deepEqual(warnings, []);
});

test("an onStart that throws or rejects does not end its task", async (t) => {
  const { start } = poolFor(t);
  const listeners = [() => assert.fail("listener"), async () => assert.fail("listener")];
  for (const onStart of listeners) assert.equal((await start(scriptedAgent(), "hi", { onStart }).wait()).text, "ok");
});

test("bad options and tasks are refused by name", async (t) => {
  const refused = (message) => ({ code: "invalid_request", message });
  assert.throws(() => createPool({ concurrency: 0 }), refused("`concurrency` cannot be 0."));
  assert.throws(() => createPool({ perAgent: { claude: 1.5 } }), refused(/`perAgent`.*claude/));
  assert.throws(() => createPool({ warmIdleMs: Number.NaN }), refused(/`warmIdleMs`/));
  assert.throws(() => createPool({ concurency: 2 } as any), refused("`concurency` is not an option here."));
  const { pool, start } = poolFor(t);
  const agent = scriptedAgent();
  assert.throws(() => start(agent, " "), refused(/prompt is empty/));
  assert.throws(() => start(agent, "hi", { onStart: "yes" }), refused(/`onStart`/));
  await assert.rejects(pool.run(agent, "hi" as any), refused(/The task/));
  await assert.rejects(pool.warm(agent, { count: 1000 }), refused(/`count`/));
  await assert.rejects(pool.warm(agent, { model: "flash" } as any), refused(/`model`/));
  assert.deepEqual(agent.processes(), []);
});
