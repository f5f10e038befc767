import assert from "node:assert/strict";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createPool } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { z } from "zod";
import { StateFolder } from "../../src/pool/state/folder.js";
import { sandbox } from "../support/sandbox.js";
import { repository } from "../worktree/repository.js";
import { poolFor } from "./support.js";

const { cwd } = sandbox();
const recordsIn = (state) =>
  readdirSync(join(state, "subagent-tasks"))
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => join(state, "subagent-tasks", name));

/** Runs one task in a pool of its own, as a program that is started again does. */
async function once(options, agent, task = {}) {
  const pool = createPool(options);
  return pool.run(agent, { id: "a", prompt: "Go", cwd, ...task }).finally(pool.close);
}

test("a finished task gives its stored result, with its typed output, and does not run", async () => {
  const { root: state } = sandbox();
  const agent = scriptedAgent('{"day": "2020-02-03"}');
  const schema = z.object({ day: z.string().transform((text) => new Date(text)) });
  const first = await once({ state }, agent, { schema });
  const second = await once({ state }, agent, { schema, timeoutMs: 5000 });
  assert.deepEqual([second, second.output, agent.processes().length], [first, { day: new Date("2020-02-03") }, 1]);
  assert.equal(JSON.parse(readFileSync(recordsIn(state)[0], "utf8").split("\n")[0]).format, 1);
});

test("a failure stands until retryFailed or other permissions, but a task that reached no agent runs again", async () => {
  const { root: state } = sandbox();
  const agent = scriptedAgent({ launches: [{ before: { initialize: { exit: 1 } } }, faults.refusal, faults.refusal] });
  const codes: unknown[] = [];
  for (const [options, task] of [[], [], [], [{}, { allow: "edit" }], [{ retryFailed: true }, { allow: "edit" }]]) {
    codes.push([(await once({ state, ...options }, agent, task)).error?.code, agent.processes().length]);
  }
  assert.deepEqual(codes, [
    ["crashed", 1],
    ["refused", 2],
    ["refused", 2],
    ["refused", 3],
    [undefined, 4],
  ]);
});

test("a task that has changed starts afresh, and says where its earlier work is", async () => {
  const { root: state } = sandbox();
  const agent = scriptedAgent([{ write: "b.txt" }, { echo: "prompt" }]);
  const task = { cwd: repository().cwd, worktree: true, allow: "edit" };
  const first = await once({ state }, agent, task);
  const second = await once({ state }, agent, { ...task, prompt: "Other" });
  assert.equal(second.answer, "Other");
  assert.notEqual(second.worktree?.id, first.worktree?.id);
  assert.match(second.notices.join(), new RegExp(`has changed.*worktree ${first.worktree?.id}`));
});

test("no key is stored, also when the agent says it and writes it to a file", async () => {
  const { root: state } = sandbox();
  const key = "sk-9fQ2xLm47ZpTr81VbNw3";
  const agent = scriptedAgent([{ write: "b.txt", content: key }, { stderr: key }, `It is ${key}`]);
  const task = { cwd: repository().cwd, worktree: true, allow: "edit", env: { MY_API_KEY: key } };
  const first = await once({ state }, agent, task);
  assert.ok(!readFileSync(recordsIn(state)[0], "utf8").includes(key));
  const second = await once({ state }, agent, { ...task, env: { MY_API_KEY: `${key}-renewed` } });
  assert.deepEqual([second.worktree?.diff.includes(key), second.sessionId], [true, first.sessionId]);
});

test("a half-written step is left out, and a record that cannot be read runs nothing", async () => {
  const { root: state } = sandbox();
  const agent = scriptedAgent();
  await once({ state }, agent);
  const [file] = recordsIn(state);
  const whole = readFileSync(file, "utf8");
  writeFileSync(file, whole.slice(0, -30));
  const torn = await once({ state }, agent);
  assert.deepEqual([torn.answer, agent.received("session/new").length], ["ok", 1]);
  assert.match(torn.notices.join(), /half written/);
  assert.deepEqual((await once({ state }, agent)).sessionId, torn.sessionId);

  for (const damaged of [whole.replace('"format":1', '"format":2'), `nonsense\n${whole}`]) {
    writeFileSync(file, damaged);
    assert.ok((await once({ state }, agent)).error?.message.startsWith(`Cannot read ${file}`));
    assert.equal(readFileSync(file, "utf8"), damaged);
  }
  assert.equal(agent.prompts().length, 2);
});

test("a record that is cut anywhere, and padded with zeros, gives its whole steps and takes more", async () => {
  const { root: state } = sandbox();
  const folder = new StateFolder(state);
  const identity = { work: "w", grants: "g" };
  folder.open("a").append({}, identity);
  const [file] = recordsIn(state);
  const names = fc.array(fc.string({ unit: "binary" }), { minLength: 1, maxLength: 4 });
  const property = fc.property(names, fc.nat(), fc.nat(20), (files, at, zeros) => {
    writeFileSync(file, "");
    const { append } = folder.open("a");
    for (const [index, name] of files.entries()) append({ changedFiles: [name] }, index ? undefined : identity);
    const bytes = readFileSync(file);
    const cut = bytes.subarray(0, at % (bytes.length + 1));
    writeFileSync(file, cut);
    appendFileSync(file, Buffer.alloc(zeros));
    folder.open("a").append({ changedFiles: ["last"] }, identity);
    const kept = files.slice(0, cut.filter((byte) => byte === 10).length);
    assert.deepEqual(folder.open("a").at.changedFiles, [...kept, "last"]);
  });
  await fc.assert(property, { seed: 16, numRuns: 60 });
  folder.close();
});

test("a folder has one pool at a time, and each task needs an id of its own", async (t) => {
  const { root: state } = sandbox();
  const pool = poolFor(t, { state });
  const agent = scriptedAgent();
  assert.throws(() => createPool({ state }), { code: "invalid_request", message: /in use by process/ });
  assert.throws(() => pool.start(agent, { prompt: "Go", cwd }), /has no `id`/);
  pool.start(agent, { id: 1, prompt: "Go", cwd });
  assert.throws(() => pool.start(agent, { id: "1", prompt: "Go", cwd }), /under way already/);
  await pool.close();
  assert.equal((await once({ state }, agent)).answer, "ok");
});

test("what stored tasks have spent counts towards the pool's budget", async () => {
  const { root: state } = sandbox();
  const agent = scriptedAgent([{ usage: { inputTokens: 5, outputTokens: 5, totalTokens: 10 } }, "ok"]);
  await once({ state }, agent);
  const pool = createPool({ state, budget: { tokens: 10 } });
  const results = await Promise.all(["a", "b"].map((id) => pool.run(agent, { id, prompt: "Go", cwd })));
  await pool.close();
  assert.deepEqual([results[0].status, results[1].error?.code], ["success", "budget_exceeded"]);
});
