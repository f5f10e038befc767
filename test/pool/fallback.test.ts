import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { custom, validateTask } from "acp-subagents";
import { faults, type Step, scriptedAgent } from "acp-subagents/testing";
import { eventsOf, eventually, sandbox } from "../support/sandbox.js";
import { poolFor } from "./support.js";

const { cwd } = sandbox();
const QUOTA = faults.quotaAsText.steps as Step;
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };

test("a task falls through a missing agent, a spent quota and a model error, and shows each attempt", async (t) => {
  const pool = poolFor(t, { concurrency: 1 });
  const agent = scriptedAgent({
    models: ["big", "medium", "small"],
    launches: [{ steps: [{ usage }, QUOTA] }, { steps: { error: { code: 503, message: "Model is overloaded" } } }],
    steps: [{ usage }, { echo: "model" }],
  });
  const fallback = [{ agent }, { agent, model: "medium" }, { agent, model: "small" }, { agent }];
  const turn = pool.start(custom({ command: [join(cwd, "missing")] }), { prompt: "hi", cwd, model: "own", fallback });
  const notices = (await eventsOf(turn)).filter((event) => event.type === "notice").map((event) => event.text);
  const result = await turn.wait();
  assert.deepEqual(
    [result.status, result.agent, result.text, result.error],
    ["success", "scripted", "small", undefined],
  );
  assert.deepEqual(
    result.attempts?.map((attempt) => [attempt.model, attempt.error?.code]),
    [
      [undefined, "not_installed"],
      ["big", "quota"],
      ["medium", "model_error"],
      ["small", undefined],
    ],
  );
  assert.deepEqual([result.usage?.totalTokens, pool.usage?.totalTokens], [4, 4]);
  assert.ok(notices.includes("scripted failed with quota. Falling back to scripted with medium."));
  assert.deepEqual(JSON.parse(JSON.stringify(result.attempts)), result.attempts);
});

const noFallback: Record<string, [Step[], string]> = {
  "an edit": [[{ write: "a.txt" }, QUOTA], "quota"],
  "a command": [[{ run: "echo hi" }, QUOTA], "quota"],
  "a crash": [[{ exit: 3 }], "crashed"],
};
for (const [what, [steps, code]] of Object.entries(noFallback)) {
  test(`there is no fallback after ${what}`, async (t) => {
    const spare = scriptedAgent({ name: "spare" });
    const task = { prompt: "hi", cwd, allow: "all" as const, fallback: [{ agent: spare }] };
    const result = await poolFor(t).run(scriptedAgent(steps), task);
    assert.deepEqual([result.error?.code, result.attempts?.length], [code, 1]);
    assert.deepEqual(spare.processes(), []);
  });
}

test("another agent gets the task's environment without the first one's keys", async (t) => {
  const spare = { ...scriptedAgent({ name: "spare" }), credentials: /^OPENAI_API_KEY$/ };
  const env = { GEMINI_API_KEY: "first", OPENAI_API_KEY: "second", PLAIN: "kept" };
  const fallback = [{ agent: spare, env: { EXTRA: "added" } }];
  await poolFor(t).run(scriptedAgent(faults.quotaAsText), { prompt: "hi", cwd, env, fallback });
  const { GEMINI_API_KEY, OPENAI_API_KEY, PLAIN, EXTRA } = spare.processes()[0].env;
  assert.deepEqual([GEMINI_API_KEY, OPENAI_API_KEY, PLAIN, EXTRA], [undefined, "second", "kept", "added"]);
});

test("a fallback waits within its agent's limit, ahead of younger tasks", async (t) => {
  const pool = poolFor(t, { concurrency: 2, perAgent: { spare: 1 }, startAhead: 0 });
  const spare = scriptedAgent({ name: "spare", steps: [{ gate: "go" }, "ok"] });
  const busy = pool.run(spare, { prompt: "busy", cwd });
  const fallen = pool.start(scriptedAgent(faults.quotaAsText), { prompt: "fallen", cwd, fallback: [{ agent: spare }] });
  const younger = pool.run(spare, { prompt: "younger", cwd });
  for await (const event of fallen.events) if (event.type === "notice" && /Falling back/.test(event.text)) break;
  await eventually(() => spare.prompts().length === 1);
  assert.equal(spare.processes().length, 1);
  spare.open("go");
  await Promise.all([busy, fallen.wait(), younger]);
  assert.deepEqual(spare.prompts(), ["busy", "fallen", "younger"]);
});

test("a bad fallback is refused before anything starts", (t) => {
  const pool = poolFor(t);
  const agent = scriptedAgent();
  const refuses = (more, message) => {
    for (const check of [pool.start, validateTask]) {
      assert.throws(() => check(agent, { prompt: "hi", cwd, ...more }), { code: "invalid_request", message });
    }
  };
  refuses({ fallback: "claude" }, /`fallback`/);
  refuses({ fallback: ["claude"] }, /`fallback`/);
  refuses({ fallback: [{ modle: "x" }] }, /`fallback\[0\].modle`/);
  refuses({ fallback: [{ model: 3 }] }, /`fallback\[0\].model`/);
  refuses({ fallback: [{ agent: "clade" }] }, /clade/);
  refuses({ resume: "id", fallback: [{ agent: "claude" }] }, /cannot be resumed by claude/);
});
