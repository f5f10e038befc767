import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { sandbox, subagent } from "../support/sandbox.js";
import { batch, linesOf, resultsById, taskFor } from "./batch-support.js";

test("every bad line is named by its number, and not even the good ones start", async () => {
  const agent = scriptedAgent();
  const mistakes = [
    ['{"agent": "agy",', /not JSON/],
    ["[1]", /not a JSON object/],
    [{ prompt: "Go" }, /`agent` is missing/],
    [{ agent: "nobody", prompt: "Go" }, /Unknown agent "nobody"/],
    [{ agent: "custom", prompt: "Go" }, /needs a `command`/],
    [{ agent: "agy", command: "x", prompt: "Go" }, /only with the agent `custom`/],
    [taskFor(agent, { id: "first" }), /Line 1 already has the id "first"/],
    [taskFor(agent, { id: {} }), /`id` cannot be/],
    [taskFor(agent, { prompt: " " }), /prompt is empty/],
    [taskFor(agent, { alow: "edit" }), /`alow` is not an option/],
    [taskFor(agent, { cwd: "missing" }), /missing does not exist/],
    [taskFor(agent, { timeout: 90 }), /`timeout` cannot be 90.*such as 90s/],
    [taskFor(agent, { timeout: "1s", timeoutMs: 5 }), /Both `timeout` and `timeoutMs`/],
    [taskFor(agent, { schema: { type: "nothing" } }), /schema/],
    [taskFor(agent, { schema: "missing.json" }), /Cannot read `schema` missing\.json/],
    [taskFor(agent, { fallback: [{ agent: "nobody" }] }), /Unknown agent "nobody"/],
    [taskFor(agent, { onStart: 1 }), /onStart/],
  ];
  const ended = await batch([taskFor(agent, { id: "first" }), "", ...mistakes.map(([line]) => line)], ["--json"]);
  assert.deepEqual([ended.exitCode, ended.stdout], [2, ""]);
  const lines = ended.stderr.split("\n");
  for (const [index, [, expected]] of mistakes.entries()) {
    assert.ok(lines[index].includes(`tasks.jsonl, line ${index + 3}: `), lines[index]);
    assert.match(lines[index], expected);
  }
  assert.match(lines[mistakes.length], /^No task was started/);
  assert.deepEqual(agent.processes(), []);
});

test("a file that is missing, empty, not UTF-8 or not JSON lines at all gets a short refusal", async () => {
  const cases = [
    [subagent(["batch", "missing.jsonl"]), /Cannot read missing\.jsonl/],
    [batch("\n\n"), /There is no task/],
    [batch(Buffer.from('\ufeff{"agent":"agy","prompt":"Go"}', "utf16le")), /UTF-8/],
    [batch("prose\n".repeat(5000)), /line 20: [^\n]*\nThere are more bad lines/],
    [batch([{ agent: "agy", prompt: "Go" }], ["--per-agent", "cluade=1"]), /"cluade", which is not an agent/],
  ];
  for (const [running, expected] of cases) {
    const { exitCode, stderr } = await running;
    assert.equal(exitCode, 2);
    assert.match(stderr, expected);
  }
});

test("a BOM, CRLF, blank lines and nulls read like a clean file, also on stdin", async () => {
  const agent = scriptedAgent([{ echo: "prompt" }]);
  const lines = linesOf([taskFor(agent, { id: 7, prompt: "é\u2028" }), " ", taskFor(agent, { id: null, model: null })]);
  const { stdout, exitCode } = await subagent(["batch", "-", "--json"], {
    input: `\ufeff${lines.join("\r\n")}\r\n\r\n`,
  });
  const results = resultsById(stdout);
  assert.deepEqual([exitCode, results[7].id, results[7].text, results["line-3"].text], [0, 7, "é\u2028", "Go"]);
});

test("any well-formed task passes --check, which starts nothing", async () => {
  const agent = scriptedAgent();
  const fields = fc.record(
    {
      prompt: fc.string({ unit: "binary" }).map((text) => `Go ${text}`),
      allow: fc.constantFrom("read", "all", { level: "edit", commands: ["npm test"] }),
      timeout: fc.tuple(fc.integer({ min: 1 }), fc.constantFrom("ms", "s", "m", "h")).map((parts) => parts.join("")),
      idleTimeoutMs: fc.integer({ min: 1 }),
      command: fc.constantFrom(agent.command, agent.commandLine),
      fallback: fc.constantFrom([{ model: "pro" }], [{ agent: "claude" }, { agent: "custom", command: "x --acp" }]),
    },
    { requiredKeys: [] },
  );
  const tasks = (await fc.sample(fields, { seed: 5, numRuns: 500 })).map((one) => taskFor(agent, one));
  const { exitCode, stderr } = await batch(tasks, ["--check"]);
  assert.deepEqual([exitCode, stderr], [0, "No mistakes found. Tasks: 500"]);
  assert.deepEqual(agent.processes(), []);
});

test("flags are defaults that a line replaces, and its cwd starts from --cwd", async () => {
  const { cwd, root } = sandbox();
  mkdirSync(join(cwd, "sub"));
  writeFileSync(join(root, "list.json"), '{"type": "array"}');
  const agent = scriptedAgent([{ write: "a.txt" }, "[1]"]);
  const tasks = [
    taskFor(agent, { id: "a", cwd: "sub" }),
    taskFor(agent, { id: "b", allow: "read", schema: "list.json" }),
  ];
  const { a, b } = resultsById(
    (await batch(tasks, ["--json", "--allow", "edit", "--cwd", "project"], { cwd: root })).stdout,
  );
  assert.deepEqual(a.changedFiles, [join(cwd, "sub", "a.txt")]);
  assert.deepEqual([b.changedFiles, b.denials.length, b.output], [[], 1, [1]]);
});
