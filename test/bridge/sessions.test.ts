import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { agyCommand } from "acp-subagents/testing";
import { eventually, subagent } from "../support/sandbox.js";
import { choose, digest, openBridge, startBridge } from "./client.js";

const flagValue = (argv, flag) => (argv.includes(flag) ? argv[argv.indexOf(flag) + 1] : undefined);

describe("a session of the bridge", { concurrency: 2 }, () => {
  it("is cancelled with all its commands, though agy is deaf, and goes on in the same conversation", async (t) => {
    const { bridge, session } = await openBridge(t, {
      quirks: ["deaf"],
      turns: [["so far", { run: "sleep 600" }], { echo: "history" }],
    });
    const running = session.prompt("first");
    await eventually(() => bridge.conversations()[0]?.children.length);
    session.cancel();
    const cancelled = await running;
    assert.deepEqual(
      [cancelled.stopReason, cancelled.text, cancelled.tools[0].status],
      ["cancelled", "so far", "failed"],
    );
    assert.deepEqual([bridge.agy.running(), bridge.conversations()[0].signals.includes("SIGINT")], [[], true]);

    // The turn ends on the result, although the process stays.
    assert.equal((await session.prompt()).text, "first");
    const named = bridge.conversations().map(({ argv }) => flagValue(argv, "--conversation"));
    assert.deepEqual(named, [undefined, cancelled._meta.conversationId]);
    await bridge.request("session/close", { sessionId: session.sessionId });
    assert.deepEqual(bridge.agy.running(), []);
  });

  it("denies an open approval on a cancel, even if the client then grants it", async (t) => {
    const { bridge, session } = await openBridge(t, { quirks: ["deaf"], steps: { write: "x.txt" } });
    bridge.onPermission = () => session.cancel() && choose("allow");
    assert.equal((await session.prompt()).stopReason, "cancelled");
    assert.deepEqual(readdirSync(bridge.cwd), []);
  });

  it("takes a cancel for the prompts before it and for no later one", async (t) => {
    const { session } = await openBridge(t, { when: { wait: { hang: true } } });
    for (let round = 0; round < 2; round++) {
      session.cancel();
      assert.equal((await session.prompt()).stopReason, "end_turn");
      const waiting = [session.prompt("wait"), session.prompt("wait")];
      session.cancel();
      assert.deepEqual(
        (await Promise.all(waiting)).map((turn) => turn.stopReason),
        ["cancelled", "cancelled"],
      );
    }
  });

  it("changes the model by starting agy again, ahead of the prompt", async (t) => {
    const { bridge, session } = await openBridge(t, {
      version: "1.1.18",
      steps: [{ echo: "model" }, ":", { echo: "history" }],
    });
    const { options } = session.opened.configOptions.find(({ category }) => category === "model");
    assert.deepEqual(options[1], { value: "gemini-3.8-flash-high", name: "Gemini 3.8 Flash (High)" });
    await assert.rejects(session.set("model", "--sandbox"), { code: -32602 });

    // The conversation of a process that never had a prompt is not kept.
    await eventually(() => bridge.conversations().length === 1);
    await session.set("model", "gemini-3.1-pro-low");
    assert.equal((await session.prompt("one")).text, "gemini-3.1-pro-low:");
    await session.set("model", "default");
    await eventually(() => bridge.conversations().length === 3);
    assert.equal((await session.prompt("two")).text, "none:one");
    assert.equal(bridge.agy.running().length, 1);
  });

  it("is resumed by its own id or loaded by agy's, and its own id never reaches agy", async (t) => {
    const { bridge, session } = await openBridge(t, {
      turns: [[{ think: "Hm." }, { run: "echo hi" }, "First."]],
      steps: { echo: "history" },
    });
    const { conversationId } = (await session.prompt("one"))._meta;
    await bridge.end();

    const later = startBridge(t, {}, bridge);
    const resumed = await later.open("session/resume", { sessionId: session.sessionId });
    assert.deepEqual(later.updates, []);
    const second = await resumed.prompt("two");
    assert.deepEqual([second.text, second.thought], ["one", ""]);
    await later.request("session/close", { sessionId: session.sessionId });

    later.updates.length = 0;
    const loaded = await later.open("session/load", { sessionId: conversationId });
    const history = digest(later.updates);
    assert.deepEqual([later.updates[0].content.text, history.thought, history.text], ["one", "Hm.", "First.one"]);
    assert.deepEqual(
      history.tools.map(({ title, output }) => [title, output]),
      [["echo hi", "hi\n"]],
    );
    assert.equal((await loaded.prompt()).text, "one\ntwo");
    assert.ok(bridge.agy.processes().every(({ argv }) => !argv.includes(session.sessionId)));
  });

  it("is never replaced silently by a new conversation", async (t) => {
    const { bridge, session } = await openBridge(t, { turns: [["a", { exit: 1 }], { write: "x.txt" }] });
    for (const sessionId of ["0b6f7a52-0000-4000-8000-000000000000", "bridge-unknown", "--sandbox", "../x"]) {
      await assert.rejects(bridge.open("session/resume", { sessionId }), { code: -32002 });
    }
    await session.prompt();
    rmSync(join(bridge.home, ".gemini/antigravity-cli/conversations"), { recursive: true });
    const turn = await session.prompt();
    assert.deepEqual([turn.code, turn.text, bridge.asked], ["resume_failed", "", []]);
  });

  it("is open in one process at a time", async (t) => {
    const { bridge, session } = await openBridge(t);
    await session.prompt();
    const other = startBridge(t, {}, bridge);
    const resume = () => other.open("session/resume", { sessionId: session.sessionId });
    await assert.rejects(resume(), { message: /is open in another session/ });
    await bridge.end();
    assert.equal((await (await resume()).prompt()).text, "ok");
  });

  it("says that agy is signed out before any command could ask for a browser", async (t) => {
    const bridge = startBridge(t, { signedOut: true });
    await assert.rejects(bridge.open(), { code: -32000, message: /not signed in.*GEMINI_API_KEY/ });
    assert.ok(bridge.agy.processes().every(({ argv }) => ["--version", "models"].includes(argv[0])));
    await assert.rejects(bridge.open("session/new", { cwd: "relative" }), { code: -32602 });
  });

  it("counts the depth of delegation, and will not serve too deep or over too old an agy", async (t) => {
    const { session } = await openBridge(
      t,
      { steps: [{ run: "printf $ACP_SUBAGENTS_DEPTH" }, "ok"] },
      { env: { ACP_SUBAGENTS_DEPTH: "1" } },
    );
    assert.equal((await session.prompt()).tools[0].output, "2");
    const deep = await subagent(["bridge", "--binary", agyCommand().binary], { env: { ACP_SUBAGENTS_DEPTH: "99" } });
    assert.match(deep.stderr, /depth_limit/);
    const old = await subagent(["bridge", "--binary", agyCommand({ version: "1.1.14" }).binary]);
    assert.deepEqual([old.exitCode, old.stdout], [3, ""]);
    assert.match(old.stderr, /agy update/);
  });
});
