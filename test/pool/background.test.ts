import assert from "node:assert/strict";
import { test } from "node:test";
import { createPool } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";

const { cwd } = sandbox();

function poolFor(t, options = {}) {
  const pool = createPool(options);
  t.after(() => pool.close());
  return pool;
}

test("a run is listed through its states, and leaves the list with its completion", async (t) => {
  const { background } = poolFor(t, { concurrency: 1 });
  const agent = scriptedAgent([{ gate: "go" }, "done"]);
  const states = () => background.list().map((run) => run.state);
  const first = background.start(agent, { prompt: "Review\n\x1b[31mthis", cwd });
  const second = background.start(agent, { prompt: "next", cwd });
  assert.deepEqual([first.agent, first.label], ["scripted", "Review this"]);
  await eventually(() => agent.prompts().length === 1);
  assert.deepEqual(states(), ["running", "queued"]);
  agent.open("go");
  await eventually(() => states().join() === "finished,finished");
  assert.equal((await background.wait({ id: second.id.slice(0, 7) }))?.id, second.id);
  const { result, ...run } = (await background.wait()) ?? assert.fail();
  assert.deepEqual([run, result.text], [{ ...first, state: "finished" }, "done"]);
  assert.deepEqual(background.list(), []);
  assert.equal(await background.wait(), undefined);
  await assert.rejects(background.wait({ id: first.id }), { code: "invalid_request", message: /^No background run/ });
});

test("each completion goes to exactly one waiter, one that names it first, and the rest are let go", async (t) => {
  const { background } = poolFor(t);
  const agent = scriptedAgent();
  const ids = ["a", "b", "c"].map((prompt) => background.start(agent, { prompt, cwd }).id);
  const any = [1, 2, 3, 4].map(() => background.wait());
  const named = [1, 2].map(() => background.wait({ id: ids[0] }));
  const taken = async (waits) => (await Promise.all(waits)).map((completion) => completion?.id);
  assert.deepEqual(await taken(named), [ids[0], undefined]);
  assert.deepEqual((await taken(any)).sort(), [...ids.slice(1).sort(), undefined, undefined]);
});

test("a wait that times out or is aborted takes nothing", async (t) => {
  const { background } = poolFor(t);
  const agent = scriptedAgent([{ gate: "go" }, "done"]);
  const { id } = background.start(agent, { prompt: "hi", cwd });
  const controller = new AbortController();
  const aborted = background.wait({ signal: controller.signal });
  controller.abort();
  assert.deepEqual([await aborted, await background.wait({ id, timeoutMs: 0 })], [undefined, undefined]);
  agent.open("go");
  await eventually(() => background.list()[0].state === "finished");
  assert.equal(await background.wait({ signal: controller.signal }), undefined);
  assert.equal((await background.wait({ timeoutMs: 0 }))?.result.text, "done");
});

test("stop ends a run and keeps its text; a listener that throws misses no event", async (t) => {
  const { background } = poolFor(t);
  const agent = scriptedAgent(["one ", "two", { hang: true }]);
  let heard = "";
  const onEvent = (event) => {
    if (event.type === "message") heard += event.text;
    throw new Error("listener");
  };
  const { id } = background.start(agent, { prompt: "hi", cwd }, { onEvent });
  await eventually(() => heard === "one two");
  assert.equal((await background.stop(id.slice(0, 2))).state, "finished");
  assert.deepEqual(agent.running(), []);
  const completion = await background.wait({ id });
  assert.deepEqual([completion?.result.status, completion?.result.text], ["cancelled", "one two"]);
});

test("an ambiguous or empty prefix stops nothing, and close leaves every completion to be taken", async (t) => {
  const pool = poolFor(t, { concurrency: 1 });
  const agent = scriptedAgent(faults.hang);
  const initials = Array.from({ length: 17 }, () => pool.background.start(agent, { prompt: "hi", cwd }).id[0]);
  const shared = initials.find((initial, index) => initials.indexOf(initial) < index) ?? assert.fail();
  await assert.rejects(pool.background.stop(shared), { code: "invalid_request", hint: "Give more of the id." });
  await assert.rejects(pool.background.stop(""), { code: "invalid_request" });
  assert.ok(pool.background.list().every((run) => run.state !== "finished"));
  await pool.close();
  for (const _ of initials) assert.equal((await pool.background.wait({ timeoutMs: 0 }))?.result.status, "cancelled");
});
