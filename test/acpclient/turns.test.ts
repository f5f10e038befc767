import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openSession, run, SubagentError, start } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";
import { firstEvent, play } from "../support/turns.js";

describe("a turn", { concurrency: 2 }, () => {
  test("streams events in wire order, and sums them up", async () => {
    const usage = { inputTokens: 7, outputTokens: 3, totalTokens: 10 };
    const steps = [
      { think: "hm" },
      { plan: ["write"] },
      "Writing. ",
      { write: "a.txt", content: "A" },
      "Done.",
      { usage },
    ];
    const { result, events, cwd } = await play({ steps, models: ["m1"] }, { allow: "edit" });
    const order = events.map(({ type }) => type).filter((type, index, all) => type !== all[index - 1]);
    assert.deepEqual(order, ["session", "thought", "plan", "message", "tool", "permission", "tool", "message"]);
    const path = join(cwd, "a.txt");
    const { kind, status, diffs } = events.findLast(({ type }) => type === "tool");
    assert.deepEqual({ kind, status, diffs }, { kind: "edit", status: "completed", diffs: [{ path, newText: "A" }] });
    const { sessionId, durationMs, ...rest } = result;
    assert.ok(sessionId && durationMs > 0);
    assert.deepEqual(rest, {
      status: "success",
      text: "Writing. Done.",
      answer: "Done.",
      earlierMessages: ["Writing. "],
      notices: [],
      agent: "scripted",
      model: "m1",
      stopReason: "end_turn",
      usage,
      changedFiles: [path],
      acted: true,
      denials: [],
      sandbox: "bubblewrap",
      stderr: "",
    });
    assert.deepEqual(JSON.parse(JSON.stringify(result)), result);
  });

  test("that fails keeps the usage in its error reply", async () => {
    const usage = { inputTokens: 7, outputTokens: 3, totalTokens: 10 };
    const { result } = await play([{ error: { code: 503, message: "Overloaded", data: { usage } } }]);
    assert.deepEqual([result.error.code, result.usage], ["model_error", usage]);
  });

  test("has no usage when the agent counts nothing", async () => {
    const { result } = await play(["ok", { usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 } }]);
    assert.equal("usage" in result, false);
  });

  for (const [name, code] of [
    ["emptyTurn", "empty_answer"],
    ["quotaAsText", "quota"],
    ["maxTokens", "truncated"],
    ["refusal", "refused"],
    ["rateLimited", "quota"],
    ["internalError", "agent_error"],
    ["cancelsAfterDenial", "denied"],
    ["signedOut", "auth_required"],
    ["unknownStopReason", "protocol_error"],
    ["toolsOnly", undefined],
    ["quotesAnError", undefined],
  ]) {
    test(`${name} ends as ${code ?? "a success"}`, async () => {
      const { result } = await play(faults[name]);
      assert.deepEqual([result.status, result.error?.code], [code ? "error" : "success", code]);
      if (code) assert.ok(result.error.message && result.error.hint);
    });
  }

  test("that stops at a denial, with only narration, is no success", async () => {
    const { result } = await play(["I will write it.", { write: "a.txt" }]);
    assert.deepEqual([result.error.code, result.text, result.acted], ["denied", "I will write it.", false]);
  });

  test("closes the calls that the agent left open", async () => {
    const { result, events } = await play(faults.toolLeftOpen);
    assert.deepEqual([result.status, result.answer, events.at(-1).status], ["success", "ok", "failed"]);
    assert.match(result.notices.join(), /ended its turn before "Build" did/);
  });

  test("sends text that looks like a command as text", async () => {
    const agent = scriptedAgent();
    await using session = await openSession(agent);
    for (const prompt of ["/logout", " \n/logout", "\u200b!ls", "a/b"]) await session.run({ prompt });
    assert.deepEqual(agent.prompts(), ["Task: /logout", "Task:  \n/logout", "Task: \u200b!ls", "a/b"]);
  });

  test("sends attachments in the richest form that the agent takes", async () => {
    const { cwd } = sandbox();
    writeFileSync(join(cwd, "a.png"), Buffer.from([0x89, 0x50]));
    writeFileSync(join(cwd, "a.txt"), "\ufeffnotes");
    writeFileSync(join(cwd, "a.bin"), Buffer.from([0]));
    const blocksWith = async (promptCapabilities) => {
      const initialize = { agentCapabilities: { promptCapabilities } };
      const { agent } = await play({ initialize }, { cwd, attachments: ["a.png", "a.txt", "a.bin"] });
      return agent.received("session/prompt")[0].params.prompt.slice(1);
    };
    const [image, text, named] = await blocksWith({ image: true });
    assert.deepEqual(image, { type: "image", mimeType: "image/png", data: "iVA=" });
    assert.match(text.text, /"a.txt":\nnotes$/);
    assert.match(named.text, /file:.*a.bin$/);
    assert.deepEqual(
      (await blocksWith({})).map(({ type }) => type),
      ["resource_link", "text", "resource_link"],
    );
  });

  test("passes MCP servers on, and refuses a transport that the agent lacks", async () => {
    const initialize = { agentCapabilities: { mcpCapabilities: { http: true } } };
    const web = { name: "web", url: "http://127.0.0.1:9/" };
    const { agent, result: passed } = await play(
      { initialize },
      { mcpServers: [{ name: "db", command: "db", env: { A: "1" } }, web] },
    );
    assert.match(passed.notices.join(), /"db" needs db, which is no program/);
    assert.deepEqual(agent.received("session/new")[0].params.mcpServers, [
      { name: "db", command: "db", args: [], env: [{ name: "A", value: "1" }] },
      { ...web, type: "http", headers: [] },
    ]);
    const { result } = await play({ initialize }, { mcpServers: [{ ...web, type: "sse" }] });
    assert.match(result.error.message, /"web" over sse/);
  });
});

describe("a limit", { concurrency: 2 }, () => {
  test("on the start ends an agent that never answers", async () => {
    const { result, agent } = await play(faults.hangAtStart, { startTimeoutMs: 500 });
    assert.match(result.error.message, /did not open a session within 500ms/);
    assert.deepEqual([result.error.code, agent.running()], ["timeout", []]);
  });

  test("on the whole run covers the start", async () => {
    assert.match((await play(faults.hangAtStart, { timeoutMs: 500 })).result.error.message, /did not finish within/);
  });

  for (const [name, limits, message] of [
    ["hang", { idleTimeoutMs: 1000 }, /The agent showed no progress for 1s/],
    ["stderrChatter", { idleTimeoutMs: 1000 }, /The agent showed no progress/],
    ["ignoresEverything", { idleTimeoutMs: 1000, cancelTimeoutMs: 200 }, /The agent showed no progress/],
    ["toolNeverEnds", { idleTimeoutMs: 700 }, /The tool "Build" showed no progress for 2.1s/],
    ["endlessThoughts", { timeoutMs: 1500 }, /did not finish within 1.5s/],
  ]) {
    test(`ends ${name}, and keeps the text and the session id`, async () => {
      const agent = scriptedAgent(faults[name]);
      const session = await openSession(agent);
      const result = await session.run({ prompt: "go", ...limits });
      await session.close();
      assert.deepEqual([result.error.code, result.text, result.sessionId], ["timeout", "partial", session.id]);
      assert.match(result.error.message, message);
      assert.deepEqual([agent.prompts().length, agent.running()], [1, []]);
    });
  }

  test("on silence pauses while the caller decides", async () => {
    const onPermission = () => sleep(2500, true);
    const { result } = await play([{ run: "true" }, "ok"], { idleTimeoutMs: 1500, toolTimeoutMs: 1500, onPermission });
    assert.deepEqual([result.status, result.denials], ["success", []]);
  });

  test("on silence reports the error that the agent stated before it", async () => {
    const { result } = await play([faults.quotaAsText.steps, { hang: true }], { idleTimeoutMs: 1000 });
    assert.equal(result.error.code, "quota");
  });
});

describe("a cancel", { concurrency: 2 }, () => {
  test("keeps the text, and the session goes on", async () => {
    await using session = await openSession(scriptedAgent({ turns: [faults.hang.steps] }));
    const turn = session.start({ prompt: "a" });
    await firstEvent(turn, "message");
    const { status, text, error } = await turn.cancel();
    assert.deepEqual([status, text, error.code], ["cancelled", "partial", "cancelled"]);
    await turn.cancel();
    assert.equal((await session.run({ prompt: "b" })).status, "success");
  });

  test("of a turn that is waiting for late text is a cancel", async () => {
    const agent = scriptedAgent([{ stop: "end_turn" }, { stderr: "replied" }]);
    const turn = start(agent, { prompt: "go" });
    await firstEvent(turn, "stderr");
    await sleep(100);
    assert.equal((await turn.cancel()).status, "cancelled");
  });

  test("that is ignored ends in a kill", async () => {
    const agent = scriptedAgent(faults.ignoresEverything);
    const controller = new AbortController();
    const turn = start(agent, { prompt: "go", signal: controller.signal, cancelTimeoutMs: 200 });
    await firstEvent(turn, "message");
    controller.abort();
    const { status, text } = await turn.wait();
    assert.deepEqual([status, text, agent.running()], ["cancelled", "partial", []]);
  });

  test("answers an undecided request as cancelled", async () => {
    const agent = scriptedAgent({ ignore: ["cancel"], steps: [{ run: "true" }, { stop: "cancelled" }] });
    let asked;
    const onPermission = (_request, { signal }) => {
      asked = signal;
      return new Promise(() => {});
    };
    const turn = start(agent, { prompt: "go", onPermission });
    await eventually(() => asked);
    assert.equal((await turn.cancel()).status, "cancelled");
    assert.deepEqual([asked.aborted, agent.answers()[0].result], [true, { outcome: { outcome: "cancelled" } }]);
  });

  test("before the start starts nothing, and during it leaves nothing", async () => {
    const agent = scriptedAgent(faults.hangAtStart);
    assert.equal((await run(agent, { prompt: "go", signal: AbortSignal.abort() })).status, "cancelled");
    assert.deepEqual(agent.processes(), []);
    const turn = start(agent, { prompt: "go" });
    await eventually(() => agent.received("initialize").length);
    assert.deepEqual([(await turn.cancel()).status, agent.running()], ["cancelled", []]);
  });
});

describe("a malformed request", () => {
  for (const [request, message] of [
    [{ prompt: " \n" }, /The prompt is empty/],
    [{}, /The prompt is empty/],
    [undefined, /not an object/],
    [{ prompt: "go", cwd: "/no/such/folder" }, /does not exist/],
    [{ prompt: "go", timeout: 5 }, /`timeout` is not an option/],
    [{ prompt: "go", timeoutMs: Number.NaN }, /`timeoutMs` cannot be NaN/],
    [{ prompt: "go", allow: "write" }, /`allow` cannot be 'write'/],
    [{ prompt: "go", allow: { command: ["ls"] } }, /`allow.command` is not an option/],
    [{ prompt: "go", attachments: ["missing.txt"] }, /missing.txt does not exist/],
    [{ prompt: "go", env: { KEY: "s3cr3t", PORT: 1 } }, /^`env` is malformed.$/],
  ]) {
    test(`throws before anything starts: ${message.source}`, async () => {
      const agent = scriptedAgent();
      const expected = { name: "SubagentError", code: "invalid_request", message, retryable: false };
      assert.throws(() => start(agent, request), expected);
      await assert.rejects(run(agent, request), SubagentError);
      assert.deepEqual(agent.processes(), []);
    });
  }
});
