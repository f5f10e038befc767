import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { custom, openSession, run, start } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { execa } from "execa";
import { eventsOf, eventually, ROOT, sandbox, subagent } from "../support/sandbox.js";

describe("scriptedAgent", { concurrency: 3 }, () => {
  test("steps become events and a result, and the agent tells what it received", async () => {
    const { cwd } = sandbox();
    const usage = { inputTokens: 3, outputTokens: 4, totalTokens: 7 };
    const agent = scriptedAgent([
      { think: "hm" },
      { plan: ["look"] },
      { context: { used: 1, size: 9 } },
      { usage },
      "said: ",
      { echo: "prompt" },
    ]);
    const turn = start(agent, { prompt: "hello", cwd, env: { COLOUR: "red" } });
    assert.deepEqual(await eventsOf(turn), [
      { type: "session", sessionId: (await turn.wait()).sessionId },
      { type: "thought", text: "hm" },
      { type: "plan", entries: [{ content: "look", status: "pending" }] },
      { type: "usage", used: 1, size: 9 },
      { type: "message", text: "said: " },
      { type: "message", text: "hello" },
    ]);
    assert.deepEqual((await turn.wait()).usage, usage);
    assert.deepEqual(agent.prompts(), ["hello"]);
    assert.deepEqual(
      agent.received().map(({ method }) => method),
      ["initialize", "session/new", "session/prompt"],
    );
    const [one] = agent.processes();
    assert.deepEqual([one.cwd, one.env.COLOUR, one.signals[0], agent.running()], [cwd, "red", "eof", []]);
  });

  for (const [allow, granted] of [
    ["read", false],
    ["all", true],
  ] as const) {
    test(`tools have their effect only when granted: ${allow}`, async () => {
      const { cwd } = sandbox();
      const agent = scriptedAgent([
        { write: "sub/a.txt", content: "A" },
        { run: "echo B > b.txt", ifGranted: "yes", ifDenied: "no" },
      ]);
      const result = await run(agent, { prompt: "go", cwd, allow });
      assert.equal(result.text, granted ? "yes" : "no");
      assert.deepEqual([existsSync(join(cwd, "sub/a.txt")), existsSync(join(cwd, "b.txt"))], [granted, granted]);
      assert.deepEqual(
        agent.answers().map(({ choice }) => choice),
        Array(2).fill(granted ? "allow_once" : "reject_once"),
      );
      if (granted) assert.equal(readFileSync(join(cwd, "sub/a.txt"), "utf8"), "A");
    });
  }

  test("fetches, MCP tools and questions are what the policy takes them for", async () => {
    const agent = scriptedAgent([
      { fetch: "https://example.invalid", ifGranted: "fetched " },
      { mcp: "docs/find", ifGranted: "found " },
      { mcp: "docs/erase", ifDenied: "kept " },
      { question: "Which?", choices: ["red", "blue"] },
    ]);
    const allow = { fetch: true, mcpTools: ["docs/find"] };
    const result = await run(agent, { prompt: "go", allow, onQuestion: () => "blue" });
    assert.equal(result.text, "fetched found kept Answer: blue");
  });

  test("`when` comes before `turns`, and `turns` before `steps`", async () => {
    const session = await openSession(
      scriptedAgent({ when: { urgent: "now" }, turns: ["first", "second"], steps: "later" }),
    );
    const texts = [];
    for (const prompt of ["a", "this is urgent", "c"]) texts.push((await session.run({ prompt })).text);
    await session.close();
    assert.deepEqual(texts, ["first", "now", "later"]);
  });

  for (const way of ["resume", "load"] as const) {
    test(`a later process goes on with the history, by ${way}`, async () => {
      const agent = scriptedAgent({ resume: [way], turns: ["one", { echo: "history" }] });
      const { sessionId } = await run(agent, { prompt: "remember me" });
      assert.equal((await run(agent, { prompt: "well?", resume: sessionId })).text, "remember me");
      assert.equal(agent.processes()[1].received[1].method, `session/${way}`);
    });
  }

  for (const legacyModels of [false, true]) {
    test(`models, efforts and modes can be set${legacyModels ? ", the legacy way" : ""}`, async () => {
      const steps = [{ echo: "model" }, " ", { echo: "effort" }, " ", { echo: "mode" }] as const;
      const agent = scriptedAgent({
        legacyModels,
        models: ["a", "b"],
        efforts: ["low", "high"],
        modes: ["auto", "ask"],
        steps: [...steps],
      });
      const result = await run({ ...agent, askingModes: ["ask"] }, { prompt: "go", model: "b", effort: "high" });
      assert.equal(result.text, "b high ask");
      assert.equal(agent.received("session/set_model").length, legacyModels ? 1 : 0);
    });
  }

  test("`launches` gives each process its own script, also when they start together", async () => {
    const agent = scriptedAgent({ steps: "rest", launches: [{ steps: "first" }, { steps: { exit: 1 } }] });
    const results = await Promise.all([1, 2, 3].map(() => run(agent, { prompt: "go" })));
    assert.deepEqual(results.map(({ error, text }) => error?.code ?? text).sort(), ["crashed", "first", "rest"]);
  });

  test("a gate holds the turn until the test opens it", async () => {
    const agent = scriptedAgent([{ gate: "go/on" }, "through"]);
    const held = start(agent, { prompt: "go" });
    await eventually(() => agent.prompts().length === 1);
    assert.equal((await held.cancel()).text, "");
    agent.open("go/on");
    assert.equal((await run(agent, { prompt: "go" })).text, "through");
  });

  test("a cancel ends a running command, and the session goes on", async () => {
    const agent = scriptedAgent({ turns: [[{ run: "exec sleep 600" }, "never"]] });
    const session = await openSession(agent, { allow: "all" });
    const turn = session.start({ prompt: "go" });
    const shell = await eventually(() => agent.processes()[0].children[0]);
    assert.equal((await turn.cancel()).stopReason, "cancelled");
    await eventually(() => !agent.running().includes(shell));
    assert.equal((await session.run({ prompt: "again" })).text, "ok");
    await session.close();
  });

  test("steps can come before and after any request", async () => {
    const agent = scriptedAgent({
      before: { "session/prompt": "early " },
      after: { "session/prompt": [{ gate: "idle" }, { exit: 0 }] },
    });
    const session = await openSession(agent);
    assert.equal((await session.run({ prompt: "go" })).text, "early ok");
    agent.open("idle");
    await eventually(() => agent.running().length === 0);
    await session.close();
  });

  test("it runs as a command, a command line and an executable", async () => {
    const agent = scriptedAgent("hi");
    const file = agent.writeExecutable(join(sandbox().root, "it's a folder", "agent"));
    assert.equal((await run(custom({ command: agent.command }), { prompt: "go" })).text, "hi");
    assert.equal((await subagent(["run", "custom", "--command", agent.commandLine, "go"])).stdout, "hi");
    assert.equal((await run(custom({ command: [file, "a b"] }), { prompt: "go" })).text, "hi");
    assert.deepEqual(agent.processes()[2].argv, ["a b"]);
  });

  test("a mistyped step fails the turn and is named", async () => {
    const { error } = await run(scriptedAgent([{ thnik: "x" } as any]), { prompt: "go" });
    assert.match(error.message, /\{"thnik":"x"\} is no step/);
  });

  test("its folder goes when the test's process exits", async () => {
    const code = 'import { scriptedAgent } from "acp-subagents/testing"; console.log(scriptedAgent().command.at(-1))';
    const { stdout } = await execa(process.execPath, ["--input-type=module", "-e", code], { cwd: ROOT });
    assert.match(stdout, /scripted-agents-/);
    assert.equal(existsSync(stdout), false);
  });
});
