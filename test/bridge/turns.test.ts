import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { eventually } from "../support/sandbox.js";
import { openBridge, schemaFault } from "./client.js";

describe("a turn through the bridge", { concurrency: 2 }, () => {
  it("streams text while the turn runs, with its thought and its own share of the tokens", async (t) => {
    const { bridge, session } = await openBridge(t, {
      turns: [[{ think: "Hm." }, "a <b> ", { gate: "seen" }, "\u2028é", { run: "true" }, "!"], "again"],
    });
    const running = session.prompt();
    await eventually(() => bridge.updates.some((update) => update.content?.text === "a <b> "));
    bridge.agy.open("seen");
    const first = await running;
    assert.deepEqual([first.stopReason, first.text, first.thought], ["end_turn", "a <b> \u2028é!", "Hm."]);
    const usage = { inputTokens: 2000, outputTokens: 100, totalTokens: 2100, thoughtTokens: 20, cachedReadTokens: 400 };
    assert.deepEqual(first.usage, usage);

    const second = await session.prompt();
    assert.deepEqual([second.text, second.thought, second.usage.totalTokens], ["again", "", 1050]);
    assert.equal(bridge.conversations().length, 1);
  });

  it("takes prompts of any size on stdin, slash commands as text, and two at once in order", async (t) => {
    const { bridge, session } = await openBridge(t, { quirks: ["init-after-prompt"] });
    const large = "é ".repeat(2_000_000);
    const turns = await Promise.all([session.prompt(large), session.prompt("/model")]);
    assert.deepEqual(
      turns.map((turn) => turn.stopReason),
      ["end_turn", "end_turn"],
    );
    assert.ok(bridge.agy.prompts()[0] === large);
    assert.equal(bridge.agy.prompts()[1], "/model");
  });

  it("refuses an empty prompt, which agy would never answer", async (t) => {
    const { session } = await openBridge(t);
    for (const empty of ["", " \n", []]) assert.equal((await session.prompt(empty)).error.code, -32602);
    assert.equal((await session.prompt()).text, "ok");
  });

  it("hands attachments over as files that agy may read unasked", async (t) => {
    const { bridge, session } = await openBridge(t, {
      steps: [{ call: "view_file", args: { AbsolutePath: "$FILE" } }, "seen"],
    });
    const bytes = Buffer.from([137, 80, 78, 71, 0, 255]);
    const turn = await session.prompt([
      { type: "resource_link", name: "a b", uri: "file:///a%20b.txt" },
      { type: "image", mimeType: "image/png", data: bytes.toString("base64") },
      { type: "resource", resource: { uri: "attachment:///../../.agents/hooks.json", text: "notes" } },
    ]);
    const [link, image, notes] = [...bridge.agy.prompts()[0].matchAll(/Attached: (".*?")/g)].map(([, path]) =>
      JSON.parse(path),
    );
    assert.equal(link, "/a b.txt");
    assert.match(image, /\.png$/);
    assert.deepEqual(readFileSync(image), bytes);
    assert.match(notes, /\/attachments\/\w+\/hooks\.json$/);
    assert.deepEqual([turn.tools[0].output, bridge.asked], ["notes", []]);
  });

  it("lets agy read a linked file outside the project, but not its neighbours", async (t) => {
    const { bridge, session } = await openBridge(t, { steps: [{ read: "../a.pdf" }, { read: "../b.pdf" }, "ok"] });
    for (const name of ["a.pdf", "b.pdf"]) writeFileSync(join(bridge.root, name), name);
    await session.prompt([{ type: "resource_link", name: "a", uri: pathToFileURL(join(bridge.root, "a.pdf")).href }]);
    assert.deepEqual(
      bridge.asked.map(({ locations }) => locations),
      [[{ path: join(bridge.root, "b.pdf") }]],
    );
  });

  it("is not ended by the result of a turn that background work began, whose calls are denied", async (t) => {
    const event = (name, fields) => JSON.stringify({ event: name, [name]: fields });
    const { bridge, session } = await openBridge(t, {
      turns: [
        [
          "first",
          { stdout: `${event("result", { status: "SUCCESS" })}\n` },
          { gate: "idle" },
          { write: "x.txt" },
          { stderr: "denied" },
          { gate: "asked" },
          { result: { response: "stray" } },
        ],
        "second",
      ],
    });
    await session.prompt();
    bridge.agy.open("idle");
    await eventually(() => bridge.stderr.includes("denied"));
    const running = session.prompt();
    await session.set("mode", "default");
    bridge.agy.open("asked");
    assert.deepEqual([(await running).text, bridge.asked, readdirSync(bridge.cwd)], ["second", [], []]);
  });

  it("holds agy back for a client that has stopped reading, and loses nothing", async (t) => {
    const piece = "x".repeat(4000);
    const { bridge, session } = await openBridge(t, {
      steps: [{ stderr: "begun" }, { repeat: 2000, steps: piece }, { stderr: "flooded" }, { write: "a.txt" }, "end"],
    });
    bridge.child.stdout.pause();
    const running = session.prompt();
    await eventually(() => bridge.stderr.includes("begun"));
    await sleep(700);
    const outran = bridge.stderr.includes("flooded");
    bridge.child.stdout.resume();
    const { text, kinds } = await running;
    assert.deepEqual([outran, text.length, kinds.indexOf("tool_call")], [false, 8_000_003, 2000]);
  });

  it("skips lines that are not events, and step types that it does not know", async (t) => {
    const novel = JSON.stringify({
      event: "step_update",
      step_update: { step_index: 90, state: "DONE", step_type: "novel" },
    });
    const { session } = await openBridge(t, {
      steps: ["a", { stdout: `Update!\n{"cut\nnull\n[]\n{"event":"x"}\n${novel}\n` }, "b"],
    });
    const turn = await session.prompt();
    assert.deepEqual([turn.stopReason, turn.text], ["end_turn", "ab"]);
  });

  it("mends the characters that 1.1.15 breaks in its deltas, and those that the pipe cuts", async (t) => {
    const line = Buffer.from(
      '{"event":"step_update","step_update":{"step_index":1,"state":"ACTIVE","step_type":"agent_response","text_delta":"€"}}\n',
    );
    const cut = [{ stdout: [...line.subarray(0, -6)] }, { sleep: 30 }, { stdout: [...line.subarray(-6)] }];
    const { session } = await openBridge(t, {
      version: "1.1.15",
      turns: [cut, ["a ", "é b", { run: "true" }, "ü", " c"]],
    });
    assert.equal((await session.prompt()).text, "€");
    assert.equal((await session.prompt()).text, "a é bü c");

    const bare = await openBridge(t, { version: "1.1.15", quirks: ["no-transcript"], steps: ["a ", "é", " b"] });
    assert.equal((await bare.session.prompt()).text, "a é b");
  });

  it("tells what really happened, whatever the result's status says", async (t) => {
    const quota =
      "Individual quota reached. Please upgrade your subscription to increase your limits. Resets in 51h38m33s.";
    const { bridge, session } = await openBridge(t, {
      when: {
        quota: [{ run: "true" }, "partial", { fail: quota }],
        outage: { fail: "The service is down." },
        stale: ["Fine.", { result: { status: "ERROR", error: "an old failure" } }],
        empty: [],
        canceled: { result: { status: "CANCELED" } },
        cutoff: [{ run: "true" }, { result: {} }],
        denied: [{ run: "true" }, { result: { denied_actions: [{ action: "command" }] } }],
        slow: [
          "half",
          { stderr: "[agy] print timeout after 8s with turn in progress; returning partial output" },
          { sleep: 50 },
          { result: {} },
        ],
        crash: ["so far", { stderr: "panic: boom" }, { exit: 2 }],
        dying: [
          { stdout: `${JSON.stringify({ event: "result", result: { status: "ERROR", error: quota } })}\n` },
          { exit: 1 },
        ],
        quiet: { run: "true" },
      },
      steps: { echo: "history" },
    });
    const spent = await session.prompt("quota");
    assert.deepEqual([spent.code, spent.text], ["quota", "partial"]);
    assert.equal(spent.error.data.usage.totalTokens, 1050);
    assert.ok(Date.parse(spent.error.data.failure.resetAt) > Date.now() + 51 * 3_600_000);

    const stale = await session.prompt("stale");
    assert.deepEqual([stale.stopReason, stale.text], ["end_turn", "Fine."]);
    assert.match(stale.notices[0], /an old failure/);

    const expected = {
      outage: "model_error",
      empty: "empty_answer",
      canceled: "empty_answer",
      cutoff: "empty_answer",
      denied: "denied",
      slow: "timeout",
      dying: "quota",
      quiet: undefined,
    };
    for (const [prompt, code] of Object.entries(expected))
      assert.equal((await session.prompt(prompt)).code, code, prompt);

    const crash = await session.prompt("crash");
    assert.deepEqual([crash.code, crash.text], ["crashed", "so far"]);
    assert.match(crash.error.message, /exit code 2.*panic: boom/);

    // Nothing was sent twice, and each new process went on with the same conversation.
    const sent = ["quota", "stale", ...Object.keys(expected), "crash"];
    assert.deepEqual(bridge.agy.prompts(), sent);
    assert.equal((await session.prompt()).text, sent.join("\n"));
  });

  it("passes on no structured output, which may be left over from an earlier turn", async (t) => {
    const { session } = await openBridge(t, { steps: ["plain", { result: { structured_output: { old: 1 } } }] });
    const turn = await session.prompt();
    assert.equal(turn.text, "plain");
    assert.doesNotMatch(JSON.stringify(turn), /old/);
  });

  it("is checked by a schema that refuses a wrong frame", () => {
    const update = { sessionUpdate: "tool_call", toolCallId: "1", title: "t", status: "done" };
    assert.ok(schemaFault({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update } }));
    assert.ok(schemaFault({ jsonrpc: "2.0", id: 1, result: { stopReason: "error" } }, "session/prompt"));
  });
});
