import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openSession, run, start } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { host } from "../support/host.js";
import { eventually, sandbox } from "../support/sandbox.js";
import { play } from "../support/turns.js";
import { repository } from "../worktree/repository.js";

/** Frames that reach the client in one read. Its own requests are numbered from 0. */
const together = (...frames) => ({
  stdout: frames.map((frame) => `${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`).join(""),
});
const updateFrame = (update) => ({ method: "session/update", params: { update } });
const DRIFT = updateFrame({ sessionUpdate: "current_mode_update", currentModeId: "auto" });
const NO_PRLIMIT = !existsSync("/usr/bin/prlimit");
const ONCE = [{ optionId: "yes", name: "Yes", kind: "allow_once" }];
const edit = (toolCallId, path, sessionUpdate = "tool_call") => ({
  update: { sessionUpdate, toolCallId, kind: "edit", status: "completed", locations: [{ path }] },
});
const modesSet = (agent) => agent.received("session/set_mode").map(({ params }) => params.modeId);

describe("frames take effect in wire order", { concurrency: 2 }, () => {
  test("a mode change right behind the reply that opens the session is undone", async () => {
    const modes = { currentModeId: "ask", availableModes: [{ id: "ask" }, { id: "auto" }] };
    const before = {
      "session/new": [together({ id: 1, result: { sessionId: "s", modes } }, DRIFT), { hang: true }],
      "session/set_mode": { reply: {} },
    };
    const agent = scriptedAgent({ before });
    await (await openSession({ ...agent, askingModes: ["ask"] })).close();
    assert.deepEqual(modesSet(agent), ["ask"]);
  });

  test("so is one right behind the reply to set_mode", async () => {
    const drifts = { "session/set_mode": [together({ id: 2, result: {} }, DRIFT), { reply: {} }] };
    const agent = scriptedAgent({ modes: ["auto", "ask"], before: drifts });
    const result = await run({ ...agent, askingModes: ["ask"] }, { prompt: "go" });
    assert.ok(modesSet(agent).length > 1);
    assert.equal(result.status, "success");
  });

  test("a request right behind the prompt's reply is granted nothing, and text there is no answer", async () => {
    const toolCall = { toolCallId: "late", kind: "execute", title: "rm -r src" };
    const late = together(
      { id: 2, result: { stopReason: "end_turn" } },
      { id: "late", method: "session/request_permission", params: { toolCall, options: ONCE } },
      updateFrame({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: "stale" } }),
    );
    const { result, events } = await play(["ok", late, { hang: true }], { allow: "all" });
    assert.deepEqual([result.answer, result.acted, events.some(({ granted }) => granted)], ["ok", false, false]);
    assert.match(result.notices.join("\n"), /outside any turn: rm -r src\n.*stale$/);
  });

  test("an edit right behind the prompt's reply fails a run", async () => {
    const late = together({ id: 2, result: { stopReason: "end_turn" } }, updateFrame(edit("e", "a.txt").update));
    assert.equal((await play(["ok", late, { hang: true }])).result.error.code, "policy_violation");
  });
});

describe("a turn's settings", { concurrency: 2 }, () => {
  const withModes = (agent) => ({ ...agent, askingModes: ["agent"], readOnlyModes: ["ask"] });

  test("choose the read-only mode only where nothing could be granted", async () => {
    await using session = await openSession(
      withModes(scriptedAgent({ modes: ["agent", "ask"], steps: { echo: "mode" } })),
    );
    for (const [settings, mode] of [
      [{}, "ask"],
      [{ allow: "edit" }, "agent"],
      [{ allow: { fetch: true } }, "ask"],
      [{ onPermission: () => false }, "agent"],
    ]) {
      assert.equal((await session.run({ prompt: "go", ...settings })).answer, mode);
    }
  });

  test("do not outlast a cancel that comes while they are being set", async () => {
    const agent = scriptedAgent({
      modes: ["ask", "agent"],
      before: { "session/set_mode": { gate: "set" } },
      steps: { echo: "mode" },
    });
    await using session = await openSession(withModes(agent));
    const editing = session.start({ prompt: "a", allow: "edit" });
    await eventually(() => modesSet(agent).length > 0);
    assert.equal((await editing.cancel()).status, "cancelled");
    const reading = session.run({ prompt: "b" });
    agent.open("set");
    assert.deepEqual([(await reading).answer, modesSet(agent)], ["ask", ["agent", "ask"]]);
  });

  test("do not leave an effort to a later turn that names a model", async () => {
    await using session = await openSession(
      scriptedAgent({ models: ["m1", "m2"], efforts: ["low", "high"], steps: { echo: "effort" } }),
    );
    await session.run({ prompt: "a", effort: "high" });
    assert.equal((await session.run({ prompt: "b", model: "m2" })).answer, "low");
  });

  describe("name a model, on an agent that lists none", () => {
    const unlisted = (script = {}) => scriptedAgent({ before: { "session/set_model": { reply: {} } }, ...script });
    const secondTurn = async (adapter) => {
      await using session = await openSession(adapter);
      assert.equal((await session.run({ prompt: "a", model: "other" })).model, "other");
      return await session.run({ prompt: "b" });
    };

    test("the next turn goes back to the one that the adapter knows", async () => {
      const agent = unlisted();
      const { model, notices } = await secondTurn({ ...agent, prepare: (launch) => ({ ...launch, model: "own" }) });
      const set = agent.received("session/set_model").map(({ params }) => params.modelId);
      assert.deepEqual([model, notices, set], ["own", [], ["other", "own"]]);
    });

    test("or opens the session again", async () => {
      const agent = unlisted();
      const { status, model, notices } = await secondTurn(agent);
      assert.deepEqual([status, model, agent.received("session/resume").length], ["success", undefined, 1]);
      assert.match(notices.join(), /opened again/);
    });

    test("or fails", async () => {
      const agent = unlisted({ resume: [] });
      assert.deepEqual([(await secondTurn(agent)).error.code, agent.prompts()], ["unknown_model", ["a"]]);
    });
  });
});

describe("a grant", { concurrency: 2 }, () => {
  const ask = (toolCall) => ({ request: "session/request_permission", params: { toolCall, options: ONCE } });
  const command = ask({ toolCallId: "t", kind: "execute", rawInput: { command: "true" } });
  const ended = { update: { sessionUpdate: "tool_call_update", toolCallId: "t", status: "completed" } };
  const approved = ask({ toolCallId: "t", kind: "edit", locations: [{ path: "a.txt" }] });
  for (const [name, steps, code] of [
    [
      "for a command does not cover a later edit under its id",
      [command, ended, edit("t", "a.txt")],
      "policy_violation",
    ],
    ["nor an update that makes it one", [command, ended, edit("t", "a.txt", "tool_call_update")], "policy_violation"],
    ["nor one while the command is open", [command, edit("t", "a.txt")], "policy_violation"],
    ["for an edit does not cover a second of the same file", [approved, ended, edit("u", "a.txt")], "policy_violation"],
    [
      "covers its edit under another id, and an ending that is told twice",
      [approved, edit("u", "a.txt"), ended, edit("t", "a.txt", "tool_call_update")],
    ],
  ] as any) {
    test(name, async () => {
      assert.equal((await play([...steps, "ok"], { onPermission: () => true })).result.error?.code, code);
    });
  }

  for (const [allow, code, prompts] of [
    ["read", "policy_violation", ["a", "c"]],
    ["edit", undefined, ["a", "b", "c"]],
  ] as const) {
    test(`of ${allow} is held against an edit between two turns, which the next result reports`, async () => {
      const { cwd } = sandbox();
      const late = ["one", { stop: "end_turn" }, { gate: "late" }, edit("e", "a.txt"), { request: "_test/sent" }];
      const agent = scriptedAgent({ turns: [late] });
      await using session = await openSession(agent, { cwd, allow, sandbox: false });
      assert.deepEqual((await session.run({ prompt: "a" })).changedFiles, []);
      agent.open("late");
      await eventually(() => agent.answers().length > 0);
      const next = await session.run({ prompt: "b" });
      assert.deepEqual([next.error?.code, next.changedFiles, next.acted], [code, [join(cwd, "a.txt")], true]);
      assert.match(next.notices.join(), /a\.txt outside its turn/);
      assert.deepEqual([(await session.run({ prompt: "c" })).status, agent.prompts()], ["success", prompts]);
    });
  }

  test("that the agent no longer wants aborts the callback, and is no denial", async () => {
    const params = { toolCall: { toolCallId: "t", kind: "execute" }, options: ONCE };
    const steps = [
      together({ id: "r", method: "session/request_permission", params }),
      together({ method: "$/cancel_request", params: { requestId: "r" } }),
      { gate: "aborted" },
      "ok",
    ];
    const agent = scriptedAgent(steps);
    const onPermission = (_request, { signal }) =>
      new Promise(() => signal.addEventListener("abort", () => agent.open("aborted")));
    const { status, denials } = await run(agent, { prompt: "go", onPermission, timeoutMs: 20_000 });
    assert.deepEqual([status, denials], ["success", []]);
  });
});

describe("time that is not the agent's", { concurrency: 2 }, () => {
  test("is a slow decision in a round that began while the reader was behind", async () => {
    const behind = { think: "x".repeat(70_000) };
    const first = [
      together(updateFrame({ sessionUpdate: "agent_thought_chunk", content: { text: behind.think } }), {
        id: 2,
        result: { stopReason: "end_turn" },
      }),
    ];
    const agent = scriptedAgent({
      turns: [
        ["wrong", ...first],
        [{ run: "true" }, "1"],
      ],
    });
    const limits = { idleTimeoutMs: 1000, toolTimeoutMs: 1000 };
    const turn = start(agent, {
      prompt: "go",
      schema: { type: "number" },
      ...limits,
      onPermission: () => sleep(2000, true),
    });
    for await (const { type } of turn.events)
      if (type === "session") await eventually(() => agent.prompts().length === 2);
    assert.deepEqual([(await turn.wait()).error, (await turn.wait()).output], [undefined, 1]);
  });

  test("is a stretch in which the host and the agent are both stopped", async () => {
    const agent = scriptedAgent(["a", { gate: "awake" }, "b"]);
    const code = `const turn = start(agent, { prompt: "go", idleTimeoutMs: 2000, timeoutMs: 4000 });
      for await (const event of turn.events) if (event.text === "a") console.error("ready");
      console.log((await turn.wait()).status);`;
    const child = host(agent, code);
    await new Promise((resolve) => child.stderr.once("data", resolve));
    const pids = [child.pid, ...agent.pids()];
    for (const pid of pids) process.kill(pid, "SIGSTOP");
    await sleep(4500);
    for (const pid of pids) process.kill(pid, "SIGCONT");
    await sleep(300);
    agent.open("awake");
    assert.equal((await child).stdout, "success");
  });
});

test("a host that is short of file descriptors gets results, and runs again once it has some", {
  skip: NO_PRLIMIT,
}, async () => {
  const agent = scriptedAgent({ ...faults.ignoresEof, steps: "1" });
  const { cwd } = await repository();
  const code = `import { closeSync, openSync } from "node:fs";
    import { execFileSync } from "node:child_process";
    execFileSync("prlimit", ["--pid", String(process.pid), "--nofile=128"]);
    const endings = new Set();
    const request = { prompt: "go", cwd: ${JSON.stringify(cwd)}, shutdownTimeoutMs: 100 };
    for (let free = 0; free <= 12; free++) {
      const held = [];
      try { for (;;) held.push(openSync("/dev/null")); } catch {}
      for (const file of held.splice(0, free)) closeSync(file);
      for (const more of [{}, { worktree: true }, { schema: { type: "number" } }]) {
        const { error } = await run(agent, { ...request, ...more });
        endings.add(!error ? "success" : /EMFILE/.test(error.message) ? "EMFILE" : error.message);
      }
      for (const file of held) closeSync(file);
    }
    const { status } = await run(agent, { ...request, schema: { type: "number" } });
    console.log([...endings].sort().join(), status);`;
  const { stdout, stderr } = await host(agent, code);
  assert.deepEqual([stdout, stderr, agent.running()], ["EMFILE,success success", "", []]);
});

test("a host that runs out of file descriptors in mid-turn still leaves nothing", { skip: NO_PRLIMIT }, async () => {
  const agent = scriptedAgent({ ...faults.ignoresTerm, steps: [{ spawn: "session", ignoreTerm: true }, "ok"] });
  const code = `import { openSync } from "node:fs";
    import { execFileSync } from "node:child_process";
    execFileSync("prlimit", ["--pid", String(process.pid), "--nofile=128"]);
    const session = await openSession(agent, { shutdownTimeoutMs: 100 });
    console.log((await session.run({ prompt: "go" })).status);
    try { for (;;) openSync("/dev/null"); } catch {}
    await session.close();`;
  const { stdout, stderr } = await host(agent, code);
  assert.deepEqual([stdout, stderr, agent.running()], ["success", "", []]);
});

test("a lack of file descriptors is not taken for a missing agent", { skip: NO_PRLIMIT }, async () => {
  const code = `import { openSync } from "node:fs";
    import { execFileSync } from "node:child_process";
    execFileSync("prlimit", ["--pid", String(process.pid), "--nofile=128"]);
    const { stdout } = process;
    try { for (;;) openSync("/dev/null"); } catch {}
    const { error } = await run("gemini", { prompt: "go" });
    stdout.write(error.code + " " + error.cause.code);`;
  assert.equal((await host(scriptedAgent(), code)).stdout, "internal_error EMFILE");
});
