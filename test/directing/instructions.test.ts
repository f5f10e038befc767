import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, it } from "node:test";
import { openSession } from "acp-subagents";
import { faults } from "acp-subagents/testing";
import { setUp } from "./support.js";

describe("instructions", { concurrency: 2 }, () => {
  it("go in the protocol's field, and hold after a resume until others are given", async () => {
    const { agent, ask } = setUp({ systemPrompt: true, steps: { echo: "instructions" } });
    const { answer, sessionId: resume } = await ask({ instructions: "Be brief." });
    const later = [await ask({ resume }), await ask({ resume, instructions: "Be kind." }), await ask({ resume })];
    assert.deepEqual([answer, ...later.map((one) => one.answer)], ["Be brief.", "Be brief.", "Be kind.", "Be kind."]);
    assert.deepEqual([...new Set(agent.prompts())], ["go"]);
  });

  it("otherwise go before each prompt of a process until one has been answered", async () => {
    const { agent, ask, cwd, env } = setUp({ turns: [faults.rateLimited.steps] });
    const session = await openSession(agent, { cwd, env, instructions: "/be brief" });
    for (const prompt of ["one", "two", "three"]) await session.run({ prompt });
    await session.close();
    await ask({ prompt: "four", resume: session.id });
    assert.deepEqual(
      agent.prompts().map((prompt) => /^Follow .*\/be brief\s+\w+$/s.test(prompt)),
      [true, true, false, true],
    );
  });

  it("leave no file where there are none", async () => {
    const { ask, home } = setUp("ok");
    await ask({ sandbox: false });
    assert.deepEqual(readdirSync(home), []);
  });
});
