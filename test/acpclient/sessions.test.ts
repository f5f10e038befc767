import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { listModels, openSession, run } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";
import { firstEvent, play, textsOf } from "../support/turns.js";

const methodsOf = (launch) => launch.received.map(({ method }) => method);

describe("a session", { concurrency: 2 }, () => {
  test("runs its turns in order, and skips one cancelled in the queue", async () => {
    const agent = scriptedAgent([{ sleep: 30 }, { echo: "prompt" }]);
    await using session = await openSession(agent);
    const [first, second, third] = ["a", "b", "c"].map((prompt) => session.start({ prompt }));
    assert.equal((await second.cancel()).status, "cancelled");
    assert.deepEqual([(await third.wait()).text, (await first.wait()).text], ["c", "a"]);
    assert.deepEqual(agent.prompts(), ["a", "c"]);
  });

  test("cancels its turns when it closes, and refuses later ones", async () => {
    const agent = scriptedAgent(faults.hang);
    const session = await openSession(agent);
    const turns = ["a", "b"].map((prompt) => session.start({ prompt }));
    await firstEvent(turns[0], "message");
    await session.close();
    assert.deepEqual(agent.running(), []);
    for (const turn of turns) assert.equal((await turn.wait()).status, "cancelled");
    assert.equal((await session.run({ prompt: "c" })).error.code, "closed");
  });

  test("closes with its signal", async () => {
    const agent = scriptedAgent();
    const controller = new AbortController();
    await openSession(agent, { signal: controller.signal });
    controller.abort();
    await eventually(() => agent.running().length === 0);
  });

  test("that cannot open rejects with the four fields, and leaves nothing", async () => {
    const agent = scriptedAgent(faults.signedOut);
    await assert.rejects(openSession(agent), {
      code: "auth_required",
      message: /not signed in/,
      hint: /./,
      retryable: false,
    });
    assert.deepEqual([agent.running(), agent.received("authenticate")], [[], []]);
  });

  test("gives each turn its own permissions", async () => {
    await using session = await openSession(scriptedAgent([{ write: "a.txt" }, "ok"]), { cwd: sandbox().cwd });
    assert.equal((await session.run({ prompt: "a", allow: "edit" })).denials.length, 0);
    assert.equal((await session.run({ prompt: "b" })).denials.length, 1);
  });

  test("reports each turn's own usage for an agent that counts on", async () => {
    const turns = [10, 25].map((n) => ["ok", { usage: { inputTokens: n, outputTokens: n, totalTokens: 2 * n } }]);
    await using session = await openSession({ ...scriptedAgent({ turns }), cumulativeUsage: true });
    await session.run({ prompt: "a" });
    assert.deepEqual((await session.run({ prompt: "b" })).usage, {
      inputTokens: 15,
      outputTokens: 15,
      totalTokens: 30,
    });
  });
});

describe("a resume", { concurrency: 2 }, () => {
  for (const resume of [["resume", "load"], ["load"]]) {
    test(`by session/${resume[0]} has the history, replays nothing, and sets mode and model again`, async () => {
      const turns = ["first answer", [{ echo: "history" }, "|", { echo: "model" }, "|", { echo: "mode" }]];
      const script = scriptedAgent({ resume, turns, models: ["m1", "m2"], modes: ["auto", "ask"] });
      const agent = { ...script, askingModes: ["ask"] };
      const { sessionId } = await run(agent, { prompt: "remember me" });
      const result = await run(agent, { prompt: "again", resume: sessionId, model: "m2" });
      assert.match(result.text, /^remember me\n?\|m2\|ask$/);
      assert.equal(result.sessionId, sessionId);
      assert.equal(methodsOf(script.processes()[1])[1], `session/${resume[0]}`);
    });
  }

  for (const [name, script] of Object.entries({
    "an unknown id": {},
    "a failure": faults.resumeFails,
    "no support": { resume: [] },
  })) {
    test(`meeting ${name} never starts afresh`, async () => {
      const { result, agent } = await play(script, { resume: "nope" });
      assert.equal(result.error.code, "resume_failed");
      assert.deepEqual([agent.received("session/new"), agent.prompts()], [[], []]);
    });
  }
});

describe("model, effort and mode", { concurrency: 2 }, () => {
  const steps = [{ echo: "model" }, "|", { echo: "effort" }];
  const offer = { models: ["m1", "m2"], efforts: ["low", "high"], steps };

  test("a turn's own choice lasts for that turn", async () => {
    await using session = await openSession(scriptedAgent(offer));
    const chosen = await session.run({ prompt: "a", model: "m2", effort: "high" });
    assert.deepEqual([chosen.text, chosen.model], ["m2|high", "m2"]);
    assert.equal((await session.run({ prompt: "b" })).text, "m1|low");
  });

  test("effort alone changes a model whose id carries it", async () => {
    const models = ["gemini-3.8-flash-high", "gemini-3.8-flash-low"];
    const { result } = await play({ models, legacyModels: true, steps: { echo: "model" } }, { effort: "low" });
    assert.deepEqual([result.text, result.model], [models[1], models[1]]);
  });

  test("what is not offered fails with the choices", async () => {
    for (const [wish, hint] of [
      [{ model: "m3" }, /m1, m2/],
      [{ effort: "frantic" }, /low, high/],
    ]) {
      const { result, agent } = await play(offer, wish);
      assert.deepEqual([result.error.code, agent.prompts()], ["unknown_model", []]);
      assert.match(result.error.hint, hint);
    }
  });

  test("an effort that cannot be set is not dropped silently", async () => {
    assert.match(textsOf((await play("ok", { effort: "high" })).events, "notice")[0], /no effort setting/);
  });

  test("listModels marks the current one", async () => {
    assert.deepEqual(await listModels(scriptedAgent({ models: ["m1", { id: "m2", label: "Two" }] })), [
      { id: "m1", label: "m1", current: true },
      { id: "m2", label: "Two", current: false },
    ]);
  });

  test("an agent that left its asking mode is put back for the next turn", async () => {
    const drift = { update: { sessionUpdate: "current_mode_update", currentModeId: "auto" } };
    const script = scriptedAgent({ modes: ["ask", "auto"], steps: [drift, "ok"] });
    await using session = await openSession({ ...script, askingModes: ["ask"] });
    await session.run({ prompt: "a" });
    await session.run({ prompt: "b" });
    assert.deepEqual(methodsOf(script.processes()[0]).slice(2), [
      "session/prompt",
      "session/set_mode",
      "session/prompt",
    ]);
  });

  test("an agent with no asking mode gets no prompt", async () => {
    const script = scriptedAgent({ modes: ["auto"] });
    const result = await run({ ...script, askingModes: ["ask"] }, { prompt: "go" });
    assert.deepEqual([result.error.code, script.prompts()], ["protocol_error", []]);
  });
});
