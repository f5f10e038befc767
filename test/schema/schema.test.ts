import assert from "node:assert/strict";
import { test } from "node:test";
import { openSession, run, start } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { z } from "zod";
import * as mini from "zod/mini";
import { sandbox } from "../support/sandbox.js";

const { cwd } = sandbox();
const schema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"], additionalProperties: false };
const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };

test("the agent is shown the schema, and its answer after the last tool call becomes `output`", async () => {
  const agent = scriptedAgent([
    'So far {"n": 1}',
    { tool: "Look", kind: "think", ask: false },
    '```json\n{"n": 2}\n```',
  ]);
  const result = await run(agent, { prompt: "Count", cwd, schema });
  assert.deepEqual([result.status, result.output], ["success", { n: 2 }]);
  assert.deepEqual(
    agent.prompts().map((prompt) => prompt.startsWith("Count") && prompt.endsWith(JSON.stringify(schema))),
    [true],
  );
});

test("a wrong answer goes back with the reason, in the same session, and the result covers both rounds", async () => {
  const first = [{ usage }, { write: "a.txt" }, { run: "echo no" }, '{"n": "1", "extra": 0}'];
  const agent = scriptedAgent({ turns: [first, [{ usage }, '{"n": 1}']] });
  const result = await run(agent, { prompt: "Count", cwd, schema, allow: "edit" });
  assert.match(agent.prompts()[1], /\/n must be integer/);
  assert.match(agent.prompts()[1], /additional properties: "extra"/);
  assert.equal(agent.received("session/new").length, 1);
  assert.deepEqual(
    [result.output, result.answer, result.text],
    [{ n: 1 }, '{"n": 1}', '{"n": "1", "extra": 0}{"n": 1}'],
  );
  assert.deepEqual([result.usage?.totalTokens, result.changedFiles.length, result.denials.length], [4, 1, 1]);
  assert.equal(result.acted, true);
});

test("after the last retry it fails as bad_output, with the text kept", async () => {
  for (const [schemaRetries, tries] of [
    [undefined, 3],
    [0, 1],
  ]) {
    const agent = scriptedAgent("No. ");
    const result = await run(agent, { prompt: "Count", cwd, schema, schemaRetries });
    assert.deepEqual(
      [result.error?.code, result.text, agent.prompts().length],
      ["bad_output", "No. ".repeat(tries), tries],
    );
    assert.match(result.error?.message ?? "", /it holds no JSON value$/);
    assert.equal("output" in result, false);
  }
});

test("a round that fails ends the run with its own error, and keeps the earlier text", async () => {
  const agent = scriptedAgent({ turns: ["wrong ", ['{"n": 1}', { exit: 3 }]] });
  const result = await run(agent, { prompt: "Count", cwd, schema });
  assert.deepEqual([result.error?.code, result.text, result.output], ["crashed", 'wrong {"n": 1}', undefined]);
});

test("a Zod schema's refinements, defaults and transforms apply, turn by turn in a session", async (t) => {
  const even = z.number().refine(async (n) => n % 2 === 0, "must be even");
  const typed = z.object({ n: even.transform(String), tags: z.array(z.string()).default([]) });
  const agent = scriptedAgent({ turns: ['{"n": 1}', '{"n": 2}', "false", "plain"] });
  const session = await openSession(agent, { cwd });
  t.after(() => session.close());
  assert.deepEqual((await session.run({ prompt: "Count", schema: typed })).output, { n: "2", tags: [] });
  assert.match(agent.prompts()[1], /\/n: must be even/);
  assert.equal((await session.run({ prompt: "Sure?", schema: mini.boolean() })).output, false);
  assert.equal((await session.run({ prompt: "Talk" })).output, undefined);
  assert.equal(agent.prompts()[3], "Talk");
});

test("a schema that is none is refused before anything starts", () => {
  const circular: any = { type: "object" };
  circular.properties = { self: circular };
  const refused: [any, RegExp][] = [
    [{ type: "strng" }, /not a valid JSON Schema: \/type/],
    [{ title: "string", body: "string" }, /would accept any answer: `body`/],
    [{ name: z.string() }, /Zod schemas inside/],
    [{ $ref: "other.json" }, /cannot be compiled/],
    [{ type: "string", pattern: "(" }, /cannot be compiled/],
    [{ $schema: "http://json-schema.org/draft-04/schema#" }, /draft that is not supported/],
    [circular, /is not JSON/],
    [z.object({ at: z.date() }), /JSON cannot hold/],
    [{ "~standard": { vendor: "other", validate: () => ({}) } }, /cannot describe itself/],
    [() => {}, /must be an object/],
  ];
  for (const [bad, message] of refused) {
    assert.throws(() => start(scriptedAgent(), { prompt: "hi", cwd, schema: bad }), {
      code: "invalid_request",
      message,
    });
  }
});
