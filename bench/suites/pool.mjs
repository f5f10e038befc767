// The pool: warm starts, many small tasks beside acpx's runtime, and long queues.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { createAcpRuntime, createAgentRegistry, createRuntimeStore } from "acpx/runtime";
import { tsImport } from "tsx/esm/api";
import { createPool, custom, SubagentError } from "../../dist/index.js";
import { atMost, compare, FLOOD_AGENT, scaling, scratchFolder, timesAsFast, withinTimes } from "../measure.mjs";

const cwd = scratchFolder();
// Agents inherit this environment, where NODE_OPTIONS and the like would add to the start of each.
for (const name of Object.keys(process.env))
  if (!/^(PATH|SYSTEMROOT|BENCH_RUNS)$/i.test(name)) delete process.env[name];
process.env.HOME = scratchFolder();
const flood = custom({ command: FLOOD_AGENT });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function withPool(work) {
  const pool = createPool({ concurrency: 4 });
  return work(pool).finally(() => pool.close());
}

/** Times one task to its first message and to its result, by which time its process is gone. */
function oneTask(agent, { prompt, ...options }, warm) {
  return withPool(async (pool) => {
    if (warm) {
      await pool.warm(agent, options);
      await sleep(500);
    }
    const start = performance.now();
    const turn = pool.start(agent, { prompt, ...options });
    let firstMessageMs;
    for await (const { type } of turn.events) if (type === "message") firstMessageMs ??= performance.now() - start;
    const { answer, error } = await turn.wait();
    assert.equal(answer, "ok", error?.message);
    return { ms: performance.now() - start, firstMessageMs };
  });
}

const warmAndCold = (agent, task) => ({
  warm: () => oneTask(agent, task, true),
  cold: () => oneTask(agent, task, false),
});

await compare(
  "One task on an agent that takes 1.5 s to start",
  warmAndCold(flood, { prompt: "hi", cwd, env: { FLOOD_START_MS: "1500" } }),
  { goals: [atMost(25, "firstMessageMs")] },
);

/** Times `count` tasks, which leave the queue ahead of `waiting` more. */
function smallTasks(count, waiting = 0) {
  return withPool(async (pool) => {
    const turns = times(count + waiting, () => pool.start(flood, { prompt: "hi", cwd }));
    const start = performance.now();
    for (const turn of turns.slice(0, count)) assert.equal((await turn.wait()).answer, "ok");
    return { ms: performance.now() - start };
  });
}

async function smallTasksOnAcpx(count) {
  const runtime = createAcpRuntime({
    cwd,
    sessionStore: createRuntimeStore({ stateDir: scratchFolder() }),
    agentRegistry: createAgentRegistry({ overrides: { flood: FLOOD_AGENT.map((word) => `"${word}"`).join(" ") } }),
    permissionMode: "approve-reads",
  });
  const queue = times(count, (index) => `task-${index}`).values();
  const worker = async () => {
    for (const id of queue) {
      const handle = await runtime.ensureSession({ sessionKey: id, agent: "flood", mode: "oneshot" });
      const turn = runtime.startTurn({ handle, text: "hi", mode: "prompt", requestId: id });
      let text = "";
      for await (const event of turn.events) if (event.type === "text_delta") text += event.text;
      assert.deepEqual([(await turn.result).status, text], ["completed", "ok"]);
    }
  };
  await Promise.all(times(4, worker));
  await runtime.shutdown();
}

await compare(
  "200 small tasks, four at a time, each in a process of its own",
  { "acp-subagents": () => smallTasks(200).then(() => {}), acpx: () => smallTasksOnAcpx(200) },
  { runs: 1, warmups: 0, goals: [timesAsFast(8, "acpx")] },
);

await compare(
  "40 small tasks at the head of a queue",
  { "10,000 behind": () => smallTasks(40, 10_000), "none behind": () => smallTasks(40) },
  { runs: 3, warmups: 0, goals: [withinTimes(1.2, "none behind")] },
);

// With no process to start, all that is left of a task is the pool's own cost.
const absent = {
  name: "absent",
  locate() {
    throw new SubagentError("not_installed", "There is no such agent.", "None is wanted here.");
  },
};
await scaling("Queue and drain tasks that start no process, with one shared signal", 1000, (size) =>
  withPool(async (pool) => {
    const { signal } = new AbortController();
    const start = performance.now();
    const results = await Promise.all(times(size, () => pool.run(absent, { prompt: "hi", cwd, signal })));
    const ms = performance.now() - start;
    assert.ok(results.every(({ error }) => error.code === "not_installed"));
    return { ms, microsecondsEach: (ms * 1000) / size };
  }),
);

// This comes last, as the harness empties the environment.
const runs = Number(process.env.BENCH_RUNS ?? 5);
const { realAgent } = await tsImport("../../e2e/support/real-agent.ts", import.meta.url);
const gemini = await realAgent("gemini", () => ({ hi: [{ text: "ok" }] }));
await compare(
  "One task on Gemini CLI, with a scripted model",
  warmAndCold("gemini", { ...gemini.request, prompt: "[[hi]]" }),
  {
    runs,
    goals: [timesAsFast(5, "cold")],
  },
);
await gemini.close();
