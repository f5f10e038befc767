import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { openSession, run } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { eventsOf, sandbox } from "../support/sandbox.js";
import { firstEvent, play, textsOf } from "../support/turns.js";

const say = (text, messageId?) => ({
  update: { sessionUpdate: "agent_message_chunk", messageId, content: { type: "text", text } },
});
const tool = (toolCallId, fields) => ({ update: { sessionUpdate: "tool_call_update", toolCallId, ...fields } });
const sign = (params) => ({ frame: { jsonrpc: "2.0", method: "_vendor/sign", params: { sign: params } } });
const LOOK = { tool: "Look", kind: "read", ask: false };
const TODO = { tool: "bookkeeping" };

/** An adapter that takes a call's title for its role, and `sign` steps for signs. */
const vendor = (script) => ({
  ...scriptedAgent(script),
  toolFacts: ({ title }) => (/^(bookkeeping|delegation)$/.test(title) ? { role: title } : undefined),
  signs: () => (frame) => frame.sign,
});

describe("the answer", { concurrency: 2 }, () => {
  const opens = (title, id = "t") => tool(id, { title, status: "in_progress" });
  const ends = (id = "t", rawOutput?) => tool(id, { status: "completed", rawOutput });
  for (const [name, steps, answer, earlier] of [
    ["is the last message by its id", [say("Appro", "1"), say("Re", "2"), say("ject.", "2")], "Reject.", ["Appro"]],
    ["leaves out an abandoned attempt", ["Appro", sign({ message: "abandoned" }), "Reject."], "Reject.", []],
    [
      "goes on under a new id when it is continued",
      [say("Re", "1"), sign({ message: "continued" }), say("ject.", "2")],
      "Reject.",
      [],
    ],
    [
      "keeps its start when only its continuation is abandoned",
      ["Re", sign({ message: "continued" }), "x", sign({ message: "abandoned" }), "ject."],
      "Reject.",
      [],
    ],
    ["is not ended by bookkeeping", ["Looking.", LOOK, "Review.", TODO, "Done."], "Review.\n\nDone.", ["Looking."]],
    ["is not ended by a plan", [say("Review.", "1"), { plan: ["a"] }, say("Done.", "2")], "Review.\n\nDone.", []],
    [
      "is not ended by a call titled as a to-do list",
      ["Review.", { tool: "todowrite", ask: false }, "Done."],
      "Review.\n\nDone.",
      [],
    ],
    ["is not split by a plan in mid-word", ["Rev", { plan: ["a"] }, "iew."], "Review.", []],
    [
      "outlives a broken sign-off",
      [say("Review.", "1"), { plan: ["a"] }, say("Do", "2"), say("Done.", "3")],
      "Review.\n\nDone.",
      ["Do"],
    ],
    ["stays when only a tool call or a blank follows", ["Review.", LOOK, "\n"], "Review.", []],
    [
      "is not a subagent's",
      [opens("delegation"), "Look.", LOOK, "Maybe 7.", ends(), "42"],
      "42",
      ["Look.", "Maybe 7."],
    ],
    [
      "is not a subagent's even if nothing follows",
      ["42", opens("delegation"), "Maybe 7.", ends()],
      "42",
      ["Maybe 7."],
    ],
    [
      "is not what an unknown tool hands back",
      [opens("Task"), "Maybe 7.", ends("t", "Maybe 7."), "42"],
      "42",
      ["Maybe 7."],
    ],
    ["is not cut by a build that ends meanwhile", [opens("Build"), "All ", ends("t", "ok"), "well."], "All well.", []],
  ] as any) {
    test(name, async () => {
      const result = await run(vendor(steps), { prompt: "go", cwd: sandbox().cwd });
      assert.deepEqual([result.status, result.answer, result.earlierMessages], ["success", answer, earlier]);
      assert.deepEqual(result.denials, []);
    });
  }

  test("and the earlier messages hold every word once, whatever divides them", async () => {
    const step = fc.constantFrom("word", "new id", LOOK, TODO, { plan: ["a"] }, sign({ message: "continued" }));
    const turns = (await fc.sample(fc.array(step, { maxLength: 12 }), { seed: 9, numRuns: 60 })).map((steps) => {
      let id = 0;
      const numbered = steps.map((one, at) =>
        typeof one === "string" ? say(`<${at}>`, `m${one === "word" ? id : ++id}`) : one,
      );
      return [...numbered, say("<end>", `m${id}`)];
    });
    await using session = await openSession(vendor({ turns }));
    for (const _ of turns) {
      const { text, answer, earlierMessages } = await session.run({ prompt: "go" });
      const wordsOf = (said) => said.match(/<\w+>/g).sort();
      assert.deepEqual(wordsOf([...earlierMessages, answer].join("")), wordsOf(text));
      assert.ok(answer.endsWith("<end>"));
    }
  });

  test("of bookkeeping alone is empty, and nothing has been done", async () => {
    const { error, acted } = await run(vendor([TODO]), { prompt: "go" });
    assert.deepEqual([error.code, acted], ["empty_answer", false]);
  });
});

describe("the result", { concurrency: 2 }, () => {
  test("has an error when the caller's signal ends the turn", async () => {
    const { status, error } = (await play(faults.hang, { signal: AbortSignal.timeout(500) })).result;
    assert.deepEqual([status, error.code], ["cancelled", "cancelled"]);
  });

  for (const [name, script] of Object.entries({
    "version 2": { initialize: { protocolVersion: 2 } },
    "version 99": { initialize: { protocolVersion: 99 } },
    "a null stop reason": ["half", { stop: null }],
    "an empty reply": ["half", { reply: null }],
  })) {
    test(`is protocol_error for ${name}`, async () => {
      const { result, agent } = await play(script);
      assert.deepEqual([result.error.code, agent.running()], ["protocol_error", []]);
    });
  }

  test("fails on a vendor's sign, unless a later one takes it back", async () => {
    const failure = { code: "truncated", message: "Cut.", hint: "Ask for less.", retryable: false };
    await using session = await openSession(
      vendor({ turns: [["a", sign({ failure })], "b", ["c", sign({ failure }), sign({ failure: null })]] }),
    );
    for (const code of ["truncated", undefined, undefined])
      assert.equal((await session.run({ prompt: "go" })).error?.code, code);
  });

  test("counts the tokens of the agent's own subagents", async () => {
    const counts = (inputTokens) => ({ inputTokens, outputTokens: 100, totalTokens: inputTokens + 100 });
    const model_usage = [2100, 54_900].map((tokens) => ({ token_count: counts(tokens) }));
    const reply = { stopReason: "end_turn", usage: counts(2100), _meta: { quota: { model_usage } } };
    assert.deepEqual((await play(["ok", { reply }])).result.usage, {
      inputTokens: 57_000,
      outputTokens: 200,
      totalTokens: 57_200,
    });
  });

  test("says when the last exceeded limit is lifted", async () => {
    const [soon, later, latest] = [1, 2, 3].map((hours) => new Date(Date.now() + hours * 3_600_000).toISOString());
    const meters = [soon, later, latest].map((resetsAt) => ({
      resetsAt,
      status: resetsAt === latest ? "ok" : "exceeded",
    }));
    const frame = { jsonrpc: "2.0", method: "quota/status_update", params: { pools: [{ meters }] } };
    const { error } = (await play([{ frame }, faults.rateLimited.steps])).result;
    assert.deepEqual([error.code, error.resetAt, error.hint.includes(later)], ["quota", later, true]);
  });

  test("has each notice once, in the turn that it belongs to, whether or not events are read", async () => {
    const notice = { update: { sessionUpdate: "notice", title: "Server down" } };
    await using session = await openSession(scriptedAgent({ turns: [[notice, notice, "a"], "b"] }), { effort: "high" });
    const { notices } = await session.run({ prompt: "a" });
    assert.deepEqual(notices, ['This model has no effort setting, so "high" does not apply.', "Server down"]);
    assert.deepEqual((await session.run({ prompt: "b" })).notices, []);
  });

  test("of a fault on our side keeps the cause, as does a rejection", async () => {
    const cause = Object.assign(new Error("ENOTDIR: not a directory"), { code: "ENOTDIR" });
    const broken = { ...scriptedAgent(), prepare: () => Promise.reject(cause) };
    await assert.rejects(openSession(broken), { name: "SubagentError", code: "internal_error", cause });
    const result = await run(broken, { prompt: "go" });
    assert.deepEqual([result.error.code, result.error.cause.code], ["internal_error", "ENOTDIR"]);
    assert.deepEqual(JSON.parse(JSON.stringify(result)), result);
  });
});

test("each turn's events start with its session", async () => {
  await using session = await openSession(scriptedAgent(faults.earlyUpdates));
  for (const prompt of ["a", "b"]) {
    assert.deepEqual((await eventsOf(session.start({ prompt })))[0], { type: "session", sessionId: session.id });
  }
});

test("an agent that forgets a cancelled turn is told of it again, once", async () => {
  const script = scriptedAgent({ turns: [faults.hang.steps] });
  await using session = await openSession({ ...script, forgetsCancelledTurn: true });
  const turn = session.start({ prompt: "Review a.ts" });
  await firstEvent(turn, "message");
  assert.match((await turn.cancel()).notices.join(), /dropped the cancelled turn/);
  for (const prompt of ["Go on", "Thanks"]) await session.run({ prompt });
  assert.match(script.prompts()[1], /Review a\.ts.*partial.*Go on$/s);
  assert.equal(script.prompts()[2], "Thanks");
});

describe("streamed tool output", { concurrency: 2 }, () => {
  const lines = Array.from({ length: 300 }, (_, index) => `line ${index} ${"x".repeat(60)}\n`);
  const whole = lines.join("");
  for (const [way, frames] of Object.entries({
    pieces: lines.map((outputDelta) => ({ status: "in_progress", outputDelta })),
    snapshots: lines.map((_, at) => ({ rawInput: { command: "make" }, rawOutput: lines.slice(0, at + 1).join("") })),
  })) {
    test(`in ${way} is shown as it comes, and whole only at the end`, async () => {
      const start = { kind: "execute", status: "in_progress", rawInput: { command: "make" } };
      const { events } = await play([
        ...[start, ...frames, { status: "completed" }].map((fields) => tool("t", fields)),
        "ok",
      ]);
      const outputs = events.flatMap((event) => (event.type === "tool" && event.output) || []);
      assert.equal(outputs.pop(), whole);
      assert.equal([...outputs, ...textsOf(events, "tool_output")].join(""), whole);
      assert.ok(JSON.stringify(events).length < 3 * whole.length);
    });
  }
});
