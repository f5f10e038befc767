import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openSession, start } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { FrameReader } from "../../src/acpclient/wire/frames.js";
import { LineSplitter } from "../../src/acpclient/wire/lines.js";
import { eventsOf, sandbox } from "../support/sandbox.js";
import { firstEvent, play, textsOf } from "../support/turns.js";

const chunk = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const frameOf = (update) => `${JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { update } })}\n`;

describe("odd output", { concurrency: 2 }, () => {
  for (const [name, text] of [
    ["splitFrames", "ok é漢😀"],
    ["lineSeparators", "o\u2028\u2029\u0085\rk"],
    ["largeFrameInPieces", "ok"],
    ["unknownUpdates", "ok"],
    ["nulls", "ok"],
    ["lateUpdates", "ok"],
    ["blankChunks", "o \n\n\tk"],
  ]) {
    test(`${name} gives the exact text`, async () => {
      const { result, events } = await play(faults[name]);
      assert.deepEqual([result.status, result.text], ["success", text]);
      assert.equal(textsOf(events, "message").join(""), text);
    });
  }

  test("banners become notices, without their escape codes", async () => {
    const { result, events } = await play(faults.banners);
    assert.equal(result.text, "ok");
    assert.deepEqual(
      textsOf(events, "notice").map((text) => text.replace("Skipped output that is not ACP: ", "")),
      ["Welcome to Scripted Agent 1.0", "An update is available", '{"stray":true}', "[1]"],
    );
  });

  test("a frame is read behind a BOM, an escape code or a prompt, and before a CR", async () => {
    const steps = ["\ufeff", "\x1b[0m", "> "].map((noise) => ({
      stdout: noise + frameOf(chunk("x")).replace("\n", "\r\n"),
    }));
    assert.equal((await play(steps)).result.text, "xxx");
  });

  test("a frame that never ends is refused", async () => {
    const { result, agent } = await play(faults.endlessFrame);
    assert.deepEqual([result.error.code, result.text], ["too_large", "partial"]);
    assert.match(result.error.message, /128 MiB/);
    assert.deepEqual(agent.running(), []);
  });

  test("a flood on stderr is drained and bounded", async () => {
    const { result, events } = await play(faults.stderrFlood);
    assert.equal(result.status, "success");
    assert.ok(result.stderr.length > 0 && result.stderr.length <= 8192);
    assert.ok(textsOf(events, "stderr").join("").length < 1.1 * 2 ** 20);
  });

  test("an unknown request is answered with method not found, as are files and terminals", async () => {
    const methods = ["_vendor/x", "constructor", "fs/write_text_file", "terminal/create"];
    const { agent, result } = await play([...methods.map((request) => ({ request })), "ok"]);
    assert.equal(result.status, "success");
    assert.deepEqual(
      agent.answers().map(({ error }) => error.code),
      methods.map(() => -32601),
    );
    const { clientCapabilities, clientInfo } = agent.received("initialize")[0].params;
    assert.deepEqual(clientCapabilities, {
      fs: { readTextFile: false, writeTextFile: false },
      terminal: false,
      elicitation: { form: {} },
      session: { notices: {}, tokenUsage: {} },
    });
    assert.equal(clientInfo.name, "acp-subagents");
  });

  test("an agent's notice is no part of the text", async () => {
    const { events } = await play([{ update: { sessionUpdate: "notice", severity: "info", title: "Retrying" } }, "ok"]);
    assert.deepEqual([textsOf(events, "notice"), textsOf(events, "message")], [["Retrying"], ["ok"]]);
  });

  test("updates that precede the session are kept", async () => {
    const { events } = await play(faults.earlyUpdates);
    assert.deepEqual(events[0], { type: "usage", used: 1, size: 1000 });
  });

  test("text that comes after its turn stays out of the next", async () => {
    const agent = scriptedAgent({ turns: [["one", { stop: "end_turn" }, { gate: "late" }, "stale"], "two"] });
    await using session = await openSession(agent);
    assert.equal((await session.run({ prompt: "a" })).text, "one");
    agent.open("late");
    await sleep(1500);
    assert.equal((await session.run({ prompt: "b" })).text, "two");
  });

  test("another session's updates are ignored", async () => {
    const frame = { jsonrpc: "2.0", method: "session/update", params: { sessionId: "other", update: chunk("no") } };
    assert.equal((await play([{ frame }, "ok"])).result.text, "ok");
  });
});

describe("the reader of events", { concurrency: 2 }, () => {
  const COUNT = 12_000;
  const flood = [{ repeat: COUNT, steps: { think: "x".repeat(1000) } }, { request: "_test/sent" }, "ok"];

  test("holds the agent back when slow, misses nothing, and causes no idle timeout", async () => {
    const agent = scriptedAgent(flood);
    const turn = start(agent, { prompt: "go", idleTimeoutMs: 2000 });
    let thoughts = 0;
    for await (const event of turn.events) {
      if (event.type !== "thought" || thoughts++ > 0) continue;
      await sleep(3000);
      assert.deepEqual(agent.answers(), []);
    }
    assert.deepEqual([thoughts, (await turn.wait()).status], [COUNT, "success"]);
  });

  test("may stop early", async () => {
    const turn = start(scriptedAgent(flood), { prompt: "go" });
    await firstEvent(turn, "thought");
    assert.equal((await turn.wait()).text, "ok");
  });

  test("may be abandoned without a word", async () => {
    const turn = start(scriptedAgent(flood), { prompt: "go" });
    await turn.events[Symbol.asyncIterator]().next();
    assert.equal((await turn.wait()).text, "ok");
  });

  test("may come late, and then gets the latest events and a notice", async () => {
    const turn = start(scriptedAgent(flood), { prompt: "go" });
    await turn.wait();
    const events = await eventsOf(turn);
    assert.match(events[0].text, /events were dropped/);
    assert.ok(events.length < COUNT / 2);
    assert.deepEqual(events.at(-1), { type: "message", text: "ok" });
  });

  test("may cancel from inside its loop", async () => {
    const turn = start(scriptedAgent(faults.endlessThoughts), { prompt: "go" });
    for await (const _ of turn.events) {
      await sleep(300);
      assert.equal((await turn.cancel()).status, "cancelled");
      break;
    }
  });
});

describe("properties", () => {
  const piecesOf = (whole, cuts) => {
    const points = [0, ...cuts.map((cut) => cut % (whole.length + 1)).sort((a, b) => a - b), whole.length];
    return points.slice(1).map((end, index) => whole.slice(points[index], end));
  };
  const cuts = fc.array(fc.nat(), { maxLength: 12 });

  test("lines do not depend on how the text is cut", async () => {
    const text = fc.string({ unit: fc.constantFrom("a", "\n", "\r", "\u2028"), maxLength: 60 });
    const check = fc.property(text, cuts, (whole, at) => {
      const lines = [];
      const splitter = new LineSplitter(
        5,
        (line) => lines.push(line),
        (begun) => lines.push(`${begun}!`),
      );
      for (const piece of piecesOf(`${whole}\n`, at)) splitter.push(piece);
      assert.deepEqual(
        lines,
        whole.split("\n").map((line) => (line.length > 5 ? `${line.slice(0, 5)}!` : line)),
      );
    });
    await fc.assert(check, { seed: 1, numRuns: 2000 });
  });

  test("a run of similar chunks reads exactly as JSON.parse reads it", async () => {
    const text = fc.constantFrom(
      '"text"',
      '"2.0"',
      '"a"',
      '""',
      '"\\u00e9\\n"',
      '"a","type":"b"',
      '"a"},"x":{"y":"b"',
      "7",
    );
    const layouts = [
      (t) => `{"type":"text","text":${t}}`,
      (t) => `{"text":${t},"type":"text"}`,
      (t) => `{"text":"a","note":${t}}`,
    ];
    const check = fc.property(
      fc.constantFrom(...layouts),
      fc.array(text, { minLength: 30, maxLength: 60 }),
      (layout, texts) => {
        const lines = texts.map(
          (t) => `{"jsonrpc":"2.0","method":"session/update","params":{"update":{"content":${layout(t)}}}}`,
        );
        const frames = [];
        const reader = new FrameReader((frame) => frames.push(frame), assert.fail);
        for (const line of lines) reader.read(line);
        assert.deepEqual(
          frames,
          lines.map((line) => JSON.parse(line)),
        );
      },
    );
    await fc.assert(check, { seed: 7, numRuns: 300 });
  });

  test("any split of a valid byte stream gives the same events", async () => {
    const texts = fc.array(fc.string({ unit: "binary", minLength: 1 }), { minLength: 1, maxLength: 4 });
    const cases = await fc.sample(fc.tuple(texts, cuts), { seed: 2, numRuns: 40 });
    const turns = cases.map(([said, at]) => {
      const bytes = [...Buffer.from(said.map((text) => frameOf(chunk(text))).join(""))];
      return [...piecesOf(bytes, at).flatMap((stdout) => [{ stdout }, { sleep: 1 }]), "."];
    });
    await using session = await openSession(scriptedAgent({ turns }));
    for (const [said] of cases) {
      assert.deepEqual(
        (await eventsOf(session.start({ prompt: "go" }))).slice(1),
        [...said, "."].map((text) => ({ type: "message", text })),
      );
    }
  });

  test("no bytes from an agent throw outside the result", async () => {
    const junk = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom("edit", "completed", "diff", "allow_once", "a"),
    );
    const shaped = (keys, inner = junk) => fc.dictionary(fc.constantFrom(...keys), fc.oneof(junk, inner));
    const part = shaped([
      "type",
      "text",
      "content",
      "path",
      "oldText",
      "newText",
      "kind",
      "optionId",
      "name",
      "status",
    ]);
    const fields = [
      "toolCallId",
      "kind",
      "title",
      "status",
      "content",
      "locations",
      "rawInput",
      "rawOutput",
      "entries",
      "used",
      "cost",
      "_meta",
      "configOptions",
    ];
    const body = shaped(fields, fc.oneof(part, fc.array(part)));
    const kinds = [
      "agent_message_chunk",
      "agent_thought_chunk",
      "tool_call",
      "tool_call_update",
      "plan",
      "usage_update",
      "session_info_update",
      "config_option_update",
      "current_mode_update",
    ];
    const step = fc.oneof(
      fc.uint8Array().map((bytes) => ({ stdout: [...bytes, 10] })),
      fc
        .tuple(fc.constantFrom(...kinds), body)
        .map(([sessionUpdate, rest]) => ({ update: { ...rest, sessionUpdate } })),
      fc
        .record({ toolCall: fc.oneof(junk, body), options: fc.oneof(junk, fc.array(part)) })
        .map((params) => ({ request: "session/request_permission", params })),
      shaped(["method", "params", "result", "error"]).map((rest) => ({
        frame: { jsonrpc: "2.0", id: "stray", ...rest },
      })),
    );
    const deep = `${"[".repeat(20_000)}${"]".repeat(20_000)}`;
    const nested = frameOf({
      sessionUpdate: "tool_call",
      toolCallId: "d",
      status: "failed",
      rawInput: 0,
      rawOutput: { a: 0 },
    });
    const steps = [
      ...(await fc.sample(step, { seed: 3, numRuns: 3000 })),
      { stdout: nested.replaceAll(":0", `:${deep}`) },
      "the end",
    ];
    const { result, events } = await play(steps, { allow: "all", record: `${sandbox().root}/wire.jsonl` });
    assert.equal(result.status, "success");
    assert.ok(result.text.endsWith("the end"));
    assert.ok(JSON.stringify(events).length > 10_000);
  });
});
