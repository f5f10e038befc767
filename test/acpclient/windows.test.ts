import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { custom, run } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { sandbox } from "../support/sandbox.js";
import { play } from "../support/turns.js";

describe("on Windows", { skip: process.platform !== "win32" && "not Windows" }, () => {
  test("a .cmd shim in a path with spaces starts with its arguments whole", async () => {
    const agent = scriptedAgent();
    const folder = join(sandbox().root, "my tools");
    mkdirSync(folder);
    writeFileSync(join(folder, "agent.cmd"), `@${agent.command.map((word) => `"${word}"`).join(" ")} %*\r\n`);
    const args = ["two words", "C:\\some\\path"];
    const result = await run(custom({ command: [join(folder, "agent.cmd"), ...args] }), { prompt: "go" });
    assert.deepEqual([result.text, agent.processes()[0].argv.slice(-2)], ["ok", args]);
  });

  test("a wrapped agent, its child and its temp folder are gone after the run", async () => {
    const { agent } = await play({ ...faults.underWrapper, steps: [{ spawn: "child" }, { litter: true }, "ok"] });
    assert.deepEqual([agent.running(), existsSync(agent.processes()[0].env.TEMP)], [[], false]);
  });
});
