import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { z } from "zod";
import { reviewBySchema } from "../../src/request/schema/index.js";
import "../support/sandbox.js";

const OBJECT = { type: "object", required: ["n"] };
const NUMBERS = { type: "array", items: { type: "number" } };

/** The checked value, or the reason that the agent would be sent. */
async function judged(schema, answer) {
  const verdict: any = await reviewBySchema(schema, 0).judge(answer, 1);
  return verdict.failure ? verdict.failure.message : verdict.output;
}

const accepted: [any, string, unknown][] = [
  [OBJECT, 'Here it is: {"n": 1}. See [the docs](x) and [1].', { n: 1 }],
  [OBJECT, '\ufeff```JSON\r\n{"n": "} ``` \\" {"}\r\n```\r\nDone.', { n: '} ``` " {' }],
  [OBJECT, 'In `if (x) { go(); }` and {"other": 0}:\n{"n": 1}', { n: 1 }],
  [OBJECT, '{"n": 1}\nAgain:\n{"n": 1}', { n: 1 }],
  [OBJECT, 'Split on ["\'] as in x[0 here.\n```json\n{"n": 1}\n```', { n: 1 }],
  [NUMBERS, "The lines are: [1, 2].\n- [ ] check items[0]", [1, 2]],
  [NUMBERS, "[1.50, 1e3, 0.0, -0.1, 9007199254740992]", [1.5, 1000, 0, -0.1, 2 ** 53]],
  [{ type: "array" }, '["1234567890123456789", "\\"", 1]', ["1234567890123456789", '"', 1]],
  [NUMBERS, "As in [1](x), of the type number[], I found [1,2] there:\n[1, 2]", [1, 2]],
  [NUMBERS, "None.\n```json\n[]\n```", []],
  [{ type: "null" }, "null", null],
  [{ type: "integer" }, "The count:\n```json\n42\n```", 42],
  [{ type: "string" }, '"use {\\"n\\": 1}"', 'use {"n": 1}'],
  [{ type: "array", items: [{ const: 1 }], additionalItems: false }, "[1]", [1]],
  [{ $id: "same", "x-note": 1, type: "string", format: "made-up" }, '"a"', "a"],
  [{ $id: "same", $ref: "#/definitions/n", definitions: { n: { type: "number" } } }, "1.5", 1.5],
];
for (const [schema, answer, value] of accepted) {
  test(`accepts ${JSON.stringify(answer)}`, async () => assert.deepEqual(await judged(schema, answer), value));
}

const sentBack: [any, string, RegExp][] = [
  [OBJECT, '{"items": [{"n": 1}, {"n": 2', /not valid JSON/],
  [OBJECT, '{wrapper: {"n": 1}}', /not valid JSON|no JSON/],
  [OBJECT, '[\n{"n": 1},\n{"n": 2}\n]', /must be object/],
  [OBJECT, 'Draft: {"n": 1}\nFinal: {"m": 2}', /required property 'n'/],
  [OBJECT, '{"n": 1}\nWith none it would be {"n": 0}', /more than one JSON value/],
  [{ type: "array" }, 'The files are ["a.ts"] as asked.\nNo risk: []', /more than one JSON value/],
  [{ type: "array" }, 'No risk: []\nThe files are ["a.ts"] as asked.', /more than one JSON value/],
  [NUMBERS, "Line [3] is wrong.\nOthers: []", /more than one JSON value/],
  [NUMBERS, "First: [1]\nSee x[0 here.\nThen: [2]", /more than one JSON value/],
  [{ type: "object" }, '{"id":1234567890123456789}', /1234567890123456789 would be rounded/],
  [NUMBERS, "[9007199254740993]", /would be rounded/],
  [NUMBERS, "[12345678901234567.89]", /would be rounded/],
  [NUMBERS, "[1e-999]", /would be rounded/],
  [NUMBERS, "I could not tell, see [3]", /no JSON value/],
  [NUMBERS, "[1e999]", /must be number/],
  [NUMBERS, JSON.stringify(Array(500).fill("x")), /\/9 must be number; and 490 more$/],
  [{ type: "object", required: ["toString"] }, "{}", /required property/],
  [{ $async: true, type: "string" }, "1", /must be string/],
  [{ type: "string", format: "date" }, '"tomorrow"', /format "date"/],
  [{ enum: ["a", "b"] }, '"c"', /\["a","b"\]/],
  [{ $schema: "https://json-schema.org/draft/2020-12/schema", prefixItems: [{ const: 1 }] }, "[2]", /\/0 must be/],
  [{ $schema: "http://json-schema.org/draft-07/schema#", items: [{ const: 1 }] }, "[2]", /\/0 must be/],
  [z.string().transform((text) => new URL(text)), '"nowhere"', /Invalid URL/],
];
for (const [schema, answer, reason] of sentBack) {
  test(`sends back ${JSON.stringify(answer.slice(0, 50))}: ${reason}`, async () =>
    assert.match(await judged(schema, answer), reason));
}

test("a schema object that is edited between runs is compiled again", async () => {
  const schema = { enum: [1] };
  assert.equal(await judged(schema, "1"), 1);
  schema.enum = [2];
  assert.equal(await judged(schema, "2"), 2);
});

test("any value is found bare, in a fence, or in a fence amid prose; and no cut-off one passes", async () => {
  const wrappers = [
    (json) => json,
    (json) => `\`\`\`\n${json}\n\`\`\``,
    (json) => `So [1]:\n\`\`\`json\n${json}\n\`\`\`\nBye.`,
  ];
  const inputs = [fc.jsonValue(), fc.constantFrom(0, 2), fc.constantFrom(...wrappers), fc.nat()] as const;
  const property = fc.property(...inputs, async (value, indent, wrap, cut) => {
    const json = JSON.stringify(value, null, indent);
    assert.deepEqual(await judged({}, wrap(json)), JSON.parse(json));
    const outer = JSON.stringify({ value }, null, indent);
    assert.match(await judged({}, outer.slice(0, cut % outer.length)), /^The answer does not match/);
  });
  await fc.assert(property, { seed: 5, numRuns: 500 });
});

test("megabytes of brackets, quotes, blanks or fences get a verdict", async () => {
  for (const piece of ["[", '{"', "{ ", "[1] ", " ", "```\n", "{a"]) {
    assert.match(await judged(OBJECT, `x${piece.repeat(500_000)}`), /^The answer does not match/);
  }
});
