import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedAgent } from "acp-subagents/testing";
import { sandbox } from "../support/sandbox.js";
import { poolFor } from "./support.js";

const { cwd } = sandbox();
const quota = (span) => ({ error: { code: 429, message: `Quota exceeded. Your quota will reset after ${span}.` } });

test("tasks wait for a quota without a slot and without asking again, and then go on", async (t) => {
  const pool = poolFor(t, { concurrency: 1, waitForQuotaMs: 60_000, startAhead: 0 });
  const agent = scriptedAgent({ launches: [{ steps: quota("3s") }] });
  const order: string[] = [];
  const run = (who, prompt) => pool.run(who, { prompt, cwd }).finally(() => order.push(prompt));
  const [first, second] = await Promise.all([
    run(agent, "1"),
    run(agent, "2"),
    run(scriptedAgent({ name: "other" }), "3"),
  ]);
  assert.deepEqual([first.answer, second.answer, order[0], agent.processes().length], ["ok", "ok", "3", 3]);
  assert.match(first.notices.join(), /Waiting for a quota until/);
  assert.ok(Date.now() >= Date.parse(first.attempts?.[0].error?.resetAt ?? ""));
});

test("a task that has acted goes on in its own session", async (t) => {
  const agent = scriptedAgent({ turns: [[{ write: "a.txt" }, quota("1s")], { echo: "history" }] });
  const result = await poolFor(t, { waitForQuotaMs: 60_000 }).run(agent, { prompt: "Work", cwd, allow: "edit" });
  assert.deepEqual([result.answer.trim(), result.acted, result.changedFiles.length], ["Work", true, 1]);
});

test("a quota that is lifted too late, or at no known time, fails at once", async (t) => {
  const pool = poolFor(t, { waitForQuotaMs: 60_000 });
  for (const steps of [quota("2h"), { error: { code: 429, message: "Quota exceeded" } }]) {
    const agent = scriptedAgent({ steps, name: JSON.stringify(steps).length.toString() });
    assert.deepEqual([(await pool.run(agent, { prompt: "hi", cwd })).error?.code, agent.prompts()], ["quota", ["hi"]]);
  }
});

test("a cancel ends the wait", async (t) => {
  const turn = poolFor(t, { waitForQuotaMs: 3_600_000 }).start(scriptedAgent([quota("30m")]), { prompt: "hi", cwd });
  for await (const event of turn.events) if (event.type === "notice" && /Waiting/.test(event.text)) break;
  assert.equal((await turn.cancel()).status, "cancelled");
});
