import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { openSession, start } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { Digest } from "../../src/acpclient/process/digest.js";
import { eventually, isAlive, sandbox } from "../support/sandbox.js";
import { play } from "../support/turns.js";

const FIXES_LATE = { turns: [["Done."], [{ write: "fixed" }, "Fixed."]] };
const TEST = "test -f fixed || { echo 'FAIL: ```not fixed'; exit 1; }";

describe("a check", { concurrency: 2 }, () => {
  test("sends its failure back to the same session, and shows as a tool call", async () => {
    const { result, agent, events } = await play(FIXES_LATE, { allow: "edit", check: TEST });
    assert.deepEqual([result.status, result.answer, agent.processes().length], ["success", "Fixed.", 1]);
    assert.match(agent.prompts()[1], /exited with code 1\..*\n````\nFAIL: ```not fixed\n````\n/s);
    const calls = events.filter(({ title }) => title?.startsWith("Check: "));
    assert.deepEqual(
      calls.map(({ status }) => status),
      ["in_progress", "failed", "in_progress", "completed"],
    );
  });

  for (const [checkRetries, prompts] of [
    [undefined, 3],
    [0, 1],
  ]) {
    test(`that keeps failing ends as check_failed after ${prompts} tries, with the work kept`, async () => {
      const { result, agent, cwd } = await play([{ write: "a" }, "Done."], {
        allow: "edit",
        check: TEST,
        checkRetries,
      });
      assert.deepEqual([result.error.code, result.answer, agent.prompts().length], ["check_failed", "Done.", prompts]);
      assert.deepEqual([/FAIL/.test(result.error.message), existsSync(join(cwd, "a"))], [true, true]);
    });
  }

  test("does not run after a turn that failed", async () => {
    const { result, cwd } = await play(faults.rateLimited, { allow: "edit", check: "touch ran" });
    assert.deepEqual([result.status, existsSync(join(cwd, "ran"))], ["error", false]);
  });

  test("runs behind the agent's walls, with its variables", { skip: process.platform !== "linux" }, async () => {
    const { cwd, root } = sandbox();
    const check = 'echo "$GIVEN" > seen; echo {} > .mcp.json; touch ../escaped';
    const { result } = await play("ok", { cwd, allow: "workspace", env: { GIVEN: "yes" }, check, checkRetries: 0 });
    assert.deepEqual([join(root, "escaped"), join(cwd, ".mcp.json")].filter(existsSync), []);
    assert.deepEqual([readFileSync(join(cwd, "seen"), "utf8"), result.acted], ["yes\n", true]);
    assert.match(result.notices.join(), /stopped a write.*~blocked/);
  });

  for (const [how, limit, code] of [
    ["a cancel", {}, "cancelled"],
    ["the total limit", { timeoutMs: 4000 }, "timeout"],
    ["its silence", { toolTimeoutMs: 1000, checkRetries: 0 }, "check_failed"],
  ] as const) {
    test(`is ended, with all that it started, by ${how}`, async () => {
      const { cwd } = sandbox();
      const check = "sleep 600 & echo $! > next; mv next pid; wait";
      const turn = start(scriptedAgent(), { prompt: "go", cwd, allow: "all", check, ...limit });
      await eventually(() => existsSync(join(cwd, "pid")));
      const { error } = await (code === "cancelled" ? turn.cancel() : turn.wait());
      assert.deepEqual([error?.code, await isAlive(Number(readFileSync(join(cwd, "pid"), "utf8")))], [code, false]);
    });
  }

  test("may be a function, which complains by returning or by throwing", async () => {
    const verdicts = [() => "Too short.", () => assert.fail("Still too short."), () => {}];
    const seen = [];
    const check = ({ answer, cwd }) => verdicts[seen.push([answer, cwd]) - 1]();
    const { result, agent, cwd } = await play("ok", { check });
    assert.deepEqual([result.status, seen[0]], ["success", ["ok", cwd]]);
    assert.match(agent.prompts().join(), /Too short\..*Still too short\./s);
    for (const value of [false, { status: 1 }]) {
      assert.match((await play("ok", { check: () => value })).result.error.message, /so the work is unchecked/);
    }
  });

  test("and a schema each have their own tries, and the last answer passes both", async () => {
    const turns = [['{"n":1}'], [{ write: "fixed" }, "no JSON"], ['{"n":3}']];
    const request = { check: TEST, checkRetries: 1, schema: { type: "object" }, schemaRetries: 1 };
    const agent = scriptedAgent({ turns });
    await using session = await openSession(agent, { cwd: sandbox().cwd, allow: "edit" });
    assert.deepEqual((await session.run({ prompt: "go", ...request })).output, { n: 3 });
    assert.match(agent.prompts()[1], /not done yet.*JSON Schema/s);
  });
});

test("however long an output is and wherever its failure lies, the digest is short and has it", async () => {
  const failure = ["✖ adds tax", "  AssertionError: 107 !== 108", "    at tax.test.js:12"];
  const noise = (count, from) =>
    Array.from({ length: count }, (_, index) => `\x1b[32m✔ reports an error ${from + index}\x1b[0m`);
  const check = fc.property(fc.nat(3000), fc.nat(3000), fc.integer({ min: 1, max: 5000 }), (before, after, size) => {
    const text = [...noise(before, 0), ...failure, ...noise(after, before), "1 failed"].join("\r\n");
    const digest = new Digest();
    const reader = digest.reader();
    for (let at = 0; at < text.length; at += size) reader.push(text.slice(at, at + size));
    reader.end();
    const shown = String(digest);
    assert.ok(shown.includes(failure.join("\n")) && shown.endsWith("1 failed") && shown.length < 16_000, shown);
  });
  await fc.assert(check, { seed: 13, numRuns: 60 });
});
