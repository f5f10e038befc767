import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, it } from "node:test";
import { createPool, openSession, start } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually } from "../support/sandbox.js";
import { setUp } from "./support.js";

const prompted = (agent, count = 1) => eventually(() => agent.prompts().length >= count);

describe("steer", { concurrency: 2 }, () => {
  it("joins a prompt that has not been sent, also in a queue and for a fallback", async () => {
    const { agent, cwd } = setUp({ steps: { echo: "prompt" } });
    await using pool = createPool();
    const turn = pool.start(scriptedAgent(faults.rateLimited), { prompt: "Task.", cwd, fallback: [{ agent }] });
    assert.equal(await turn.steer("More."), "prompt");
    assert.equal((await turn.wait()).answer, "Task.\n\nMore.");
  });

  it("uses the agent's own steering, in order, from a reader that is far behind", async () => {
    const flood = { repeat: 5000, steps: { think: "x".repeat(100) } };
    const { agent, begin } = setUp({ steering: true, steps: [flood, { gate: "on" }, { echo: "steers" }] });
    const turn = begin();
    let deliveries: string[] | undefined;
    for await (const { type } of turn.events) {
      if (type !== "thought" || deliveries) continue;
      deliveries = await Promise.all([turn.steer("One"), turn.steer("/two")]);
      agent.open("on");
    }
    assert.deepEqual([deliveries, (await turn.wait()).answer], [["injected", "injected"], "One\nTask: /two"]);
    assert.equal(agent.prompts().length, 1);
  });

  for (const [which, script] of Object.entries({
    "has no steering": {},
    "hands it back": { steering: true, before: { "_session/steering": { reply: { outcome: "promptRequired" } } } },
    "fails to take it": { steering: true, before: { "_session/steering": { error: { code: -32603, message: "No" } } } },
  })) {
    it(`is a further round for an agent that ${which}`, async () => {
      const { agent, begin } = setUp({ ...script, turns: [[{ gate: "on" }, "First."], '{"n": 2}'] });
      const turn = begin({ schema: { type: "object" } });
      await prompted(agent);
      assert.deepEqual([await turn.steer("One."), await turn.steer("Two.")], ["queued", "queued"]);
      agent.open("on");
      const { output, earlierMessages } = await turn.wait();
      assert.deepEqual([output, earlierMessages, agent.received("session/cancel")], [{ n: 2 }, ["First."], []]);
      assert.match(agent.prompts()[1], /One\.\n\nTwo\..*JSON Schema/s);
    });
  }

  it("stops an agent that loses nothing by it before its next tool call", async () => {
    const { agent, cwd } = setUp({ turns: [[{ gate: "on" }, { write: "a.txt" }, { hang: true }], "Steered."] });
    const turn = start({ ...agent, keepsCancelledWork: true }, { prompt: "go", cwd, allow: "edit" });
    await prompted(agent);
    await turn.steer("Not that file.");
    agent.open("on");
    const { status, answer, denials, notices } = await turn.wait();
    assert.deepEqual([status, answer, denials, notices, readdirSync(cwd)], ["success", "Steered.", [], [], []]);
  });

  it("is heard when it comes during the check, which then runs again", async () => {
    const { begin } = setUp({ turns: ["First.", "Second."] });
    const checked = [];
    const check = async ({ answer }) => void (checked.push(answer) === 1 && (await turn.steer("More.")));
    const turn = begin({ check });
    assert.deepEqual([(await turn.wait()).answer, checked], ["Second.", ["First.", "Second."]]);
  });

  it("is named in a notice if the turn fails first, and goes to no later turn", async () => {
    const { agent, cwd } = setUp({ turns: [{ hang: true }, { echo: "prompt" }] });
    await using session = await openSession(agent, { cwd });
    const turn = session.start({ prompt: "go" });
    await prompted(agent);
    await turn.steer("Mind the gap.");
    await assert.rejects(turn.steer(" "), { code: "invalid_request" });
    assert.deepEqual((await turn.cancel()).notices, [
      "The turn ended before this steer reached the agent: Mind the gap.",
    ]);
    await assert.rejects(turn.steer("Late."), { code: "closed" });
    assert.equal((await session.run({ prompt: "next" })).answer, "next");
  });

  it("is delivered or refused whenever it comes", async () => {
    const { agent, cwd } = setUp({ steering: true, steps: [{ sleep: 15 }, "ok"] });
    await using session = await openSession(agent, { cwd });
    for (let delay = 0; delay < 40; delay += 2) {
      const turn = session.start({ prompt: "go" });
      await new Promise((resolve) => setTimeout(resolve, delay));
      const outcome = await turn.steer(`steer-${delay}.`).catch(({ code }) => code);
      assert.deepEqual((await turn.wait()).notices, []);
      const method = outcome === "injected" ? "_session/steering" : "session/prompt";
      assert.equal(JSON.stringify(agent.received(method)).includes(`steer-${delay}.`), outcome !== "closed", outcome);
    }
  });
});
