import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { createPool, gemini, openSession, run, validateRequest } from "acp-subagents";
import { subagent } from "../support/sandbox.js";
import { setUp } from "./support.js";

const tokens = (totalTokens) => ({ usage: { inputTokens: totalTokens - 1, outputTokens: 1, totalTokens } });
const context = (used, amount?) => ({
  context: { used, size: 1e6, ...(amount && { cost: { amount, currency: "USD" } }) },
});
const FIVE_WRITES = [1, 2, 3, 4, 5].flatMap((step) => [context(1000 + step, step / 10), { write: `${step}` }]);

describe("a budget", { concurrency: 2 }, () => {
  for (const [budget, written] of [
    [{ toolCalls: 0 }, 0],
    [{ toolCalls: 3 }, 3],
    [{ tokens: 2500 }, 2],
    [{ costUsd: 0.15 }, 1],
  ] as const) {
    it(`of ${JSON.stringify(budget)} stops the turn before the call that is too much, and keeps the work`, async () => {
      const { ask, cwd } = setUp({ steps: ["Begun.", ...FIVE_WRITES] });
      const { error, changedFiles, denials, text } = await ask({ allow: "edit", budget });
      assert.deepEqual([error?.code, error?.retryable, denials, text], ["budget_exceeded", false, [], "Begun."]);
      assert.deepEqual([changedFiles.length, readdirSync(cwd).length], [written, written]);
    });
  }

  it("counts all rounds of a turn, and each turn by itself", async () => {
    const { agent, cwd } = setUp({ steps: [tokens(60), "No JSON."] });
    await using session = await openSession(agent, { cwd, budget: { tokens: 100 } });
    for (const _ of [1, 2]) assert.equal((await session.run({ prompt: "go" })).status, "success");
    const { error, usage } = await session.run({ prompt: "go", schema: { type: "object" } });
    assert.deepEqual([error?.code, usage?.totalTokens], ["budget_exceeded", 120]);
  });

  it("is refused before the start where the agent is known not to report it, and else after a round", async () => {
    const { agent, ask, cwd } = setUp("ok");
    const known = await run(gemini({ command: agent.command }), { prompt: "go", cwd, budget: { costUsd: 1 } });
    assert.deepEqual([known.error?.code, agent.processes()], ["invalid_request", []]);
    for (const budget of [{ costUsd: 1 }, { tokens: 100 }]) {
      assert.match((await ask({ budget })).error?.message, /cannot be kept/);
    }
    for (const budget of [{ cost: 1 }, { tokens: 0 }, { toolCalls: 1.5 }, { costUsd: Number.NaN }, 5]) {
      assert.throws(() => validateRequest("claude", { prompt: "go", budget }), {
        code: "invalid_request",
        message: /budget/,
      });
    }
  });

  it("has each turn's own cost from a running total, also after a resume", async () => {
    const { agent, ask, cwd, env, home } = setUp({
      turns: [0.25, 0.75, 1.5, 1.75].map((total) => [context(5, total), "ok"]),
    });
    const session = await openSession(agent, { cwd, env });
    const results = [await session.run({ prompt: "go" }), await session.run({ prompt: "go" })];
    await session.close();
    results.push(await ask({ resume: session.id, budget: { costUsd: 1 } }));
    assert.deepEqual(
      results.map(({ usage, error }) => error ?? usage?.costUsd),
      [0.25, 0.5, 0.75],
    );
    const records = join(home, ".local/state/acp-subagents/sessions");
    writeFileSync(join(records, readdirSync(records)[0]), '{"format":1,"cos');
    assert.match((await ask({ resume: session.id, budget: { costUsd: 1 } })).error?.message, /had cost before/);
    assert.equal((await ask({ resume: session.id })).usage, undefined);
  });

  it("counts the protocol's updates for each model call, and not the reply's figure beside them", async () => {
    const call = {
      update: {
        sessionUpdate: "token_usage",
        model: "m-1",
        usage: { inputTokens: 40, outputTokens: 2, totalTokens: 42 },
      },
    };
    const { agent, cwd } = setUp([call, call, tokens(42), "ok"]);
    const { usage, model } = await run(agent, { prompt: "go", cwd });
    assert.deepEqual([usage, model], [{ inputTokens: 80, outputTokens: 4, totalTokens: 84 }, "m-1"]);
    assert.deepEqual(agent.received("initialize")[0].params.clientCapabilities.session.tokenUsage, {});
  });

  it("of a pool lets finished work stand, starts no more, and shows in its totals", async () => {
    const { agent, cwd } = setUp([context(5, 0.5), tokens(10), "ok"]);
    await using pool = createPool({ concurrency: 1, budget: { costUsd: 0.8 } });
    const results = await Promise.all([1, 2, 3].map(() => pool.run(agent, { prompt: "go", cwd })));
    assert.deepEqual(
      results.map(({ status, error }) => error?.code ?? status),
      ["success", "success", "budget_exceeded"],
    );
    assert.deepEqual([pool.usage?.costUsd, pool.usage?.totalTokens, agent.prompts().length], [1, 20, 2]);
  });

  it("of a pool stops the tasks that are under way", async () => {
    const { agent, cwd } = setUp({ steps: { repeat: "forever", steps: { read: "a.txt" } } });
    await using pool = createPool({ budget: { toolCalls: 20 } });
    for (const { error } of await Promise.all([1, 2].map(() => pool.run(agent, { prompt: "go", cwd })))) {
      assert.match(error?.message, /^The pool's budget of 20 tool calls/);
    }
  });

  it("and instructions come from the flags of run and batch, and from a task's fields", async () => {
    const steps = [context(5, 0.5), { read: "a.txt" }, { echo: "instructions" }];
    const { agent, cwd, env } = setUp({ systemPrompt: true, steps });
    const once = (...flags) =>
      subagent(["run", "custom", "--command", agent.commandLine, ...flags, "go"], { cwd, env });
    const within = await once("--instructions", "Be brief.", "--budget", "toolCalls=1, costUsd=2.5");
    assert.deepEqual([within.stdout, /\$0\.5000/.test(within.stderr)], ["Be brief.", true]);
    assert.match((await once("--budget", "toolCalls=0")).stderr, /budget_exceeded.*--budget/s);
    for (const caps of ["5", "dollars=5"]) assert.equal((await once("--budget", caps)).exitCode, 2);

    const task = { agent: "custom", command: agent.command, prompt: "go" };
    const input = [task, { ...task, instructions: "Be kind." }, task].map((line) => JSON.stringify(line)).join("\n");
    const flags = ["--json", "--concurrency", "1", "--instructions", "Be brief.", "--total-budget", "costUsd=1"];
    const { stdout, stderr } = await subagent(["batch", "-", ...flags], { cwd, env, input });
    const lines = stdout.split("\n").map((line) => JSON.parse(line));
    assert.deepEqual(
      lines.map(({ answer, error }) => error?.code ?? answer),
      ["Be brief.", "Be kind.", "budget_exceeded"],
    );
    assert.match(stderr, /\$1\.0000/);
  });
});
