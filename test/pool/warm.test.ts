import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { execa } from "execa";
import { eventually, ROOT, sandbox } from "../support/sandbox.js";

const { cwd } = sandbox();
const SAYS_PID = { steps: { echo: "pid" } } as const;

function poolFor(t, options = {}) {
  const pool = createPool(options);
  t.after(() => pool.close());
  const servedBy = async (agent, more = {}) => Number((await pool.run(agent, { prompt: "hi", cwd, ...more })).text);
  return { pool, servedBy };
}

test("a warm process serves one task, ends with it, and is replaced in the background", async (t) => {
  const { pool, servedBy } = poolFor(t);
  const agent = scriptedAgent(SAYS_PID);
  await pool.warm(agent, { cwd });
  const [first] = agent.running();
  assert.deepEqual(
    agent.received().map(({ method }) => method),
    ["initialize"],
  );
  assert.equal(await servedBy(agent, { allow: { fetch: true } }), first);
  assert.ok(!agent.running().includes(first));
  const second = await eventually(() => agent.running()[0]);
  assert.equal(await servedBy(agent), second);
});

test("only a task with the same folder and environment gets the process", async (t) => {
  const { pool, servedBy } = poolFor(t);
  const agent = scriptedAgent(SAYS_PID);
  await pool.warm(agent, { cwd, env: { A: "1", B: "2" } });
  const [warm] = agent.running();
  for (const other of [{ env: { A: "1", B: "3" } }, { env: { A: "1", B: "2" }, cwd: sandbox().cwd }]) {
    assert.ok(![warm, 0].includes(await servedBy(agent, other)));
  }
  assert.equal(await servedBy(agent, { env: { B: "2", A: "1" }, cwd: `${cwd}/.` }), warm);
});

test("a process from before a change to the host's environment is not used", async (t) => {
  const { pool, servedBy } = poolFor(t);
  const agent = scriptedAgent(SAYS_PID);
  await pool.warm(agent, { cwd });
  const [stale] = agent.running();
  process.env.ROTATED = "new";
  const pid = await servedBy(agent);
  assert.equal(agent.processes().find((one) => one.pid === pid)?.env.ROTATED, "new");
  await eventually(() => !agent.running().includes(stale));
});

test("a process that died on the shelf is replaced, and costs no task", async (t) => {
  const { pool, servedBy } = poolFor(t);
  const agent = scriptedAgent(SAYS_PID);
  await pool.warm(agent, { cwd });
  const [first] = agent.running();
  process.kill(first, "SIGKILL");
  const second = await eventually(() => agent.running().find((pid) => pid !== first));
  await pool.warm(agent, { cwd });
  process.kill(second, "SIGKILL");
  assert.ok(![first, second, 0].includes(await servedBy(agent)));
});

test("a prompt is not sent again when a warm process crashes on it", async (t) => {
  const { pool } = poolFor(t);
  const agent = scriptedAgent(faults.crashMidTurn);
  await pool.warm(agent, { cwd });
  assert.equal((await pool.run(agent, { prompt: "hi", cwd })).error?.code, "crashed");
  assert.deepEqual(agent.prompts(), ["hi"]);
});

test("idle processes are stopped, and the next task brings them back", async (t) => {
  const { pool, servedBy } = poolFor(t, { warmIdleMs: 2500 });
  const agent = scriptedAgent(SAYS_PID);
  await pool.warm(agent, { cwd });
  await eventually(() => agent.running().length === 0);
  const before = agent.processes().length;
  assert.ok(await servedBy(agent));
  await eventually(() => agent.processes().length === before + 2);
});

test("an agent that keeps dying is not restarted without end", async (t) => {
  const { pool, servedBy } = poolFor(t);
  const agent = scriptedAgent({ ...faults.crashAtStart, launches: [{ before: {}, ...SAYS_PID }] });
  await pool.warm(agent, { cwd });
  assert.ok(await servedBy(agent));
  await eventually(() => agent.processes().length === 4);
  await sleep(1000);
  assert.equal(agent.processes().length, 4);
});

test("warming again sets the count, and 0 stops them all", async (t) => {
  const { pool } = poolFor(t);
  const agent = scriptedAgent();
  for (const count of [2, 2, 1, 0]) {
    await pool.warm(agent, { cwd, count });
    assert.equal(agent.running().length, count);
  }
  assert.equal(agent.processes().length, 2);
});

test("warm rejects with the reason when the agent cannot start, and keeps nothing", async (t) => {
  const { pool } = poolFor(t);
  const agent = scriptedAgent({ launches: [{}, faults.crashAtStart] });
  await assert.rejects(pool.warm(agent, { cwd, count: 2 }), { code: "crashed", message: /fatal: cannot start/ });
  assert.deepEqual(agent.running(), []);
});

test("a task waits for a process that is still starting, within its own limits", async (t) => {
  const { pool } = poolFor(t);
  const agent = scriptedAgent(faults.hangAtStart);
  const warming = pool.warm(agent, { cwd });
  const pid = await eventually(() => agent.running()[0]);
  assert.equal((await pool.run(agent, { prompt: "hi", cwd, timeoutMs: 50 })).error?.code, "timeout");
  assert.ok(!agent.running().includes(pid));
  await warming;
  await pool.close();
  assert.deepEqual(agent.running(), []);
});

test("a host that never closes its pool still exits, and takes the warm processes with it", async () => {
  const agent = scriptedAgent();
  const host = `import { createPool, custom } from "acp-subagents";
    await createPool().warm(custom({ command: ${JSON.stringify(agent.command)} }));`;
  await execa(process.execPath, ["--input-type=module", "-e", host], { cwd: ROOT, timeout: 60_000 });
  assert.equal(agent.processes().length, 1);
  await eventually(() => agent.running().length === 0);
});
