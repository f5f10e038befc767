import assert from "node:assert/strict";
import { test } from "node:test";
import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { createPool, openSession } from "acp-subagents";
import { recordSpans } from "../support/spans.js";
import { setUp } from "./support.js";

const { within, spansUnder } = recordSpans();

test("a turn is a span under the caller's, with one for each tool call, and none of what was said", async () => {
  const usage = { inputTokens: 10, outputTokens: 5, cachedReadTokens: 100, totalTokens: 115 };
  const steps = [{ run: "echo private", fields: { name: "shell" } }, { write: "private.txt" }, { usage }, "Private."];
  const { ask } = setUp({ models: ["one"], steps });
  const { value, span } = await within(() => ask({ prompt: "private", model: "one", allow: { commands: ["echo *"] } }));
  const [turn, ...others] = spansUnder(span);
  assert.deepEqual([turn.name, turn.kind, turn.status.code, others], ["invoke_agent scripted", SpanKind.CLIENT, 0, []]);
  assert.deepEqual(turn.attributes, {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": "scripted",
    "gen_ai.provider.name": "scripted",
    "gen_ai.request.model": "one",
    "gen_ai.response.model": "one",
    "gen_ai.conversation.id": value.sessionId,
    "gen_ai.response.finish_reasons": ["end_turn"],
    "gen_ai.usage.input_tokens": 110,
    "gen_ai.usage.output_tokens": 5,
    "gen_ai.usage.cache_read.input_tokens": 100,
  });
  const calls = spansUnder(turn);
  assert.deepEqual(
    calls.map(({ name, attributes }) => [name, attributes["gen_ai.tool.call.id"], attributes["error.type"]]),
    [
      ["execute_tool shell", "call-1", undefined],
      ["execute_tool edit", "call-2", "tool_error"],
    ],
  );
  assert.doesNotMatch(JSON.stringify(calls.map(({ attributes }) => attributes)), /private/i);
});

test("a failure gives its code and not its words", async () => {
  const { agent, cwd } = setUp([
    { tool: "Open", status: "in_progress", ask: false },
    { stderr: "private" },
    { exit: 1 },
  ]);
  await using pool = createPool();
  const [turn] = spansUnder((await within(() => pool.run(agent, { prompt: "go", cwd }))).span);
  assert.deepEqual([turn.status, turn.attributes["error.type"]], [{ code: SpanStatusCode.ERROR }, "crashed"]);
  assert.equal(spansUnder(turn).length, 1);
});

test("a subagent that a host's tool starts lies under the turn that called it", async () => {
  const { agent, cwd } = setUp([{ mcp: "caller/help" }, "Done."]);
  const helper = setUp({ name: "helper" });
  await using session = await openSession(agent, {
    cwd,
    tools: { help: { description: "Helps", run: () => helper.ask() } },
  });
  for (const _ of ["first", "second"]) {
    const [turn] = spansUnder((await within(() => session.run({ prompt: "go" }))).span);
    assert.deepEqual(
      spansUnder(turn).map(({ name }) => name),
      ["invoke_agent helper", "execute_tool other"],
    );
  }
});
