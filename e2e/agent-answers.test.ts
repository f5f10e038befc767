// What `answer` is when real agents retry, delegate, keep to-do lists, run out of tokens or leave work behind.
import assert from "node:assert/strict";
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { openSession, run, start } from "../dist/index.js";
import { eventually, subagent } from "../test/support/sandbox.js";
import { agentFor, assertSuccess, describeEachAgent } from "./support/each-agent.js";
import { attempts } from "./support/model-server.js";
import { writeFiles } from "./support/real-agent.js";

const DONE = { text: "All done." };
const json = JSON.stringify;

/** Gemini CLI tries again when a stream ends early, but not when its connection breaks. */
const brokenOff = (name, text) => ({ text, breaks: name === "gemini" ? "quietly" : true }) as const;

const TODO = {
  gemini: { tool: "write_todos", input: { todos: [{ description: "Review", status: "completed" }] } },
  claude: {
    tool: "TodoWrite",
    input: { todos: [{ content: "Review", status: "completed", activeForm: "Reviewing" }] },
  },
  copilot: { tool: "sql", input: { description: "Finish", query: "UPDATE todos SET status = 'done'" } },
  codex: { tool: "update_plan", input: { plan: [{ step: "Review", status: "completed" }] } },
  opencode: { tool: "todowrite", input: { todos: [{ content: "Review", status: "completed", priority: "high" }] } },
  goose: { tool: "todo__todo_write", input: { content: "- [x] Review" } },
  kimi: { tool: "TodoList", input: { todos: [{ title: "Review", status: "done" }] } },
};

const DELEGATION = {
  gemini: { tool: "invoke_agent", input: { agent_name: "codebase_investigator", prompt: "[[inner]]" } },
  claude: { tool: "Agent", input: { description: "Help", prompt: "[[inner]]" } },
  copilot: {
    tool: "task",
    input: { name: "help", description: "Help", prompt: "[[inner]]", agent_type: "general-purpose" },
  },
  codex: { tool: "spawn_agent", namespace: "multi_agent_v1", input: { message: "[[inner]]" } },
  opencode: { tool: "task", input: { description: "Help", prompt: "[[inner]]", subagent_type: "general" } },
  qwen: { tool: "agent", input: { description: "Help", prompt: "[[inner]]", subagent_type: "general-purpose" } },
  goose: { tool: "delegate", input: { instructions: "[[inner]]" } },
  cline: { tool: "spawn_agent", input: { systemPrompt: "Help", task: "[[inner]]" } },
  kimi: { tool: "Agent", input: { description: "Help", prompt: "[[inner]]" } },
};

const BUILD = "sleep 4; touch built";
const IN_BACKGROUND = {
  gemini: { tool: "run_shell_command", input: { command: BUILD, is_background: true } },
  claude: { tool: "Bash", input: { command: BUILD, run_in_background: true } },
  copilot: { tool: "bash", input: { command: BUILD, description: "Build", mode: "async" } },
  codex: {
    tool: "exec_command",
    input: { cmd: BUILD, yield_time_ms: 300, sandbox_permissions: "require_escalated", justification: "It writes." },
  },
  qwen: { tool: "run_shell_command", input: { command: BUILD, is_background: true } },
  kimi: { tool: "Bash", input: { command: BUILD, description: "Build", run_in_background: true } },
};

describeEachAgent((name, traits) => {
  it("gives no broken-off attempt as its answer when the model's stream breaks", async (t) => {
    let heard = "";
    // An agent on a busy machine drops the words that it has not read when its connection breaks.
    const until = () => traits.afterBreak === "fails" || eventually(() => heard.includes("first"), 60_000);
    const broken = { ...brokenOff(name, "Verdict: approve. The first rea"), until };
    const agent = await agentFor(t, name, () => ({ review: [attempts(broken, { text: "Verdict: reject." })] }));
    const turn = start(name, { ...agent.request, prompt: "[[review]]" });
    for await (const event of turn.events) if (event.type === "message") heard += event.text;
    const result = await turn.wait();
    if (traits.afterBreak === "fails")
      return assert.deepEqual([result.error?.code, result.error?.retryable], ["model_error", true]);
    assertSuccess(result);
    // An agent that goes on has asked the model for the rest.
    const before = traits.afterBreak === "goes on" ? "Verdict: approve. The first rea" : "";
    assert.deepEqual([result.answer, result.earlierMessages], [`${before}Verdict: reject.`, []]);
    assert.match(result.text, /^Verdict: approve/);
  });

  it("keeps its answer across an update of its to-do list, which needs no grant", {
    skip: !TODO[name] && "it has none",
  }, async (t) => {
    const agent = await agentFor(t, name, (tools, cwd) => ({
      review: [
        { text: "Reading.", ...tools.read(join(cwd, "a.js")) },
        { text: "The loop is wrong.", ...TODO[name] },
        DONE,
      ],
    }));
    if (name === "codex")
      appendFileSync(join(agent.home, ".codex/config.toml"), "[tools.update_plan]\nenabled = true\n");
    writeFiles(agent.cwd, { "a.js": "for (;;);\n" });
    const { stdout, stderr, exitCode } = await subagent(["run", name, "[[review]]"], agent.request);
    assert.deepEqual([exitCode, stdout], [0, "The loop is wrong.\n\nAll done."], stderr);
    assert.match(stderr, /^Reading\.$/m);
    assert.doesNotMatch(stderr, /denied/);
  });

  it("does not pass its subagent's words off as its own", async (t) => {
    const agent = await agentFor(t, name, () => ({
      outer: [DELEGATION[name], { text: "42" }],
      inner: [{ text: "Maybe 7.", tokens: 55_000 }],
    }));
    // The subagents of goose and Cline never ask, so only `all` grants one.
    const allow = name === "goose" || name === "cline" ? "all" : "read";
    const result = await run(name, { ...agent.request, prompt: "[[outer]]", allow });
    assertSuccess(result);
    assert.equal(result.answer, "42");
    // The others do not report what their subagents spend, or have none.
    if (name === "claude" || name === "copilot") assert.ok(result.usage.totalTokens > 55_000, json(result.usage));
  });

  it("finishes work that it starts in the background, cannot start it, or is reported", {
    skip: !IN_BACKGROUND[name] && "it has no tool for that",
  }, async (t) => {
    const agent = await agentFor(t, name, () => ({ build: [IN_BACKGROUND[name], DONE] }));
    const result = await run(name, { ...agent.request, prompt: "[[build]]", allow: "all" });
    assertSuccess(result);
    if (name === "copilot") assert.ok(existsSync(join(agent.cwd, "built")));
    else if (name === "claude")
      assert.match(json(agent.lastCall("build")?.results), /unexpected parameter `run_in_background`/);
    else assert.match(result.notices.join(), name === "qwen" ? /may be cut off/ : /touch built.*may be cut off/);
  });

  it("fails when the model stops at a limit or a filter", {
    skip: name === "qwen" && "it tells of neither",
  }, async (t) => {
    const agent = await agentFor(t, name, () => ({}));
    for (const [stop, code] of [
      ["length", "truncated"],
      ["filter", "refused"],
    ] as const) {
      // Gemini CLI tells of both as long as the model has not said a word.
      if (!traits.tells[stop] && name !== "gemini") continue;
      agent.scripts[stop] = [{ text: traits.tells[stop] ? "Verdict: appr" : "", stop }];
      const result = await run(name, { ...agent.request, prompt: `[[${stop}]]` });
      assert.equal(result.error?.code, code, json(result));
    }
  });

  it("says that an MCP server did not start", { skip: traits.mcp === "none" && "it takes none" }, async (t) => {
    const agent = await agentFor(t, name, () => ({ hello: [DONE] }));
    const server = traits.mcp === "url" ? { url: `${agent.model.url}/mcp` } : { command: join(agent.root, "missing") };
    const env = { ...agent.env, ACP_SUBAGENTS_TRUST_PROJECT: "1" };
    const result = await run(name, {
      cwd: agent.cwd,
      env,
      prompt: "[[hello]]",
      mcpServers: [{ name: "notes", ...server }],
    });
    assertSuccess(result);
    assert.match(result.notices.join(), /MCP server.*(failed|no program)/);
    assert.equal(result.acted, false);
  });

  it("still knows its task after a cancel in mid-stream, and a turn's model holds for that turn", async (t) => {
    const agent = await agentFor(t, name, () => ({
      slow: [{ text: "tick ".repeat(600), delayMs: 100 }],
      hello: [DONE],
    }));
    const model = name === "claude" ? "haiku" : traits.model?.alias;
    const session = await openSession(name, agent.request);
    try {
      await session.run({ prompt: "The colour is mauve. [[hello]]" });
      const own = agent.lastCall("hello")?.model;
      const turn = session.start({ prompt: "The password is swordfish. [[slow]]", model });
      for await (const event of turn.events) if (event.type === "message") void turn.cancel();
      assert.equal(agent.lastCall("slow")?.model === own, model === undefined);
      assertSuccess(await session.run({ prompt: "Go on. [[hello]]" }));
      assert.match(json(agent.lastCall("hello")?.body), /mauve.*swordfish/);
      assert.equal(agent.lastCall("hello")?.model, own);
    } finally {
      await session.close();
    }
  });

  if (name === "claude" || name === "copilot") {
    it("joins the parts of a message that the token limit cut", async (t) => {
      const parts = [{ text: "Verdict: re", stop: "length" }, brokenOff(name, "je"), { text: "ject." }] as const;
      const agent = await agentFor(t, name, () => ({ review: [attempts(...parts)] }));
      const result = await run(name, { ...agent.request, prompt: "[[review]]" });
      assertSuccess(result);
      assert.equal(result.answer, "Verdict: reject.");
    });
  }

  if (name === "gemini") {
    it("fails when the reply after a tool call breaks off, which it does not try again", async (t) => {
      const agent = await agentFor(t, name, (tools, cwd) => ({
        review: [tools.read(join(cwd, "a.js")), brokenOff(name, "Verdict: appr")],
      }));
      writeFiles(agent.cwd, { "a.js": "for (;;);\n" });
      const { error, answer } = await run(name, { ...agent.request, prompt: "[[review]]" });
      assert.deepEqual([error?.code, answer], ["model_error", "Verdict: appr"]);
    });

    it("fails when every attempt breaks off", async (t) => {
      const agent = await agentFor(t, name, () => ({ review: [brokenOff(name, "Verdict: appr")] }));
      assert.equal((await run(name, { ...agent.request, prompt: "[[review]]" })).error?.code, "model_error");
    });
  }

  if (name === "claude") {
    it("can neither enter plan mode nor put work off until after its turn", async (t) => {
      const wakeUp = { tool: "ScheduleWakeup", input: { delaySeconds: 60, reason: "Wait", prompt: "Go on" } };
      const agent = await agentFor(t, name, (tools, cwd) => ({
        plan: [{ tool: "EnterPlanMode", input: {} }, wakeUp, tools.write(join(cwd, "note"), "x"), DONE],
      }));
      const result = await run(name, { ...agent.request, prompt: "[[plan]]", allow: "edit" });
      assertSuccess(result);
      assert.deepEqual([result.changedFiles, result.denials], [[join(agent.cwd, "note")], []]);
      for (const said of agent.lastCall("plan")?.results.slice(0, 2) ?? []) assert.match(json(said), /No such tool/);
    });

    it("says when a plan's limit is lifted", async (t) => {
      const reset = Math.floor(Date.now() / 1000) + 7200;
      const limits = { status: "rejected", reset: String(reset), "representative-claim": "five_hour" };
      const headers = Object.fromEntries(
        Object.entries(limits).map(([key, value]) => [`anthropic-ratelimit-unified-${key}`, value]),
      );
      const agent = await agentFor(t, name, () => ({ limit: [{ status: 429, headers }] }), { signedIn: false });
      const env = { ...agent.env, CLAUDE_CODE_OAUTH_TOKEN: "fake-token-for-the-scripted-model" };
      const { error } = await run(name, { cwd: agent.cwd, env, prompt: "[[limit]]" });
      assert.deepEqual([error?.code, error?.resetAt], ["quota", new Date(reset * 1000).toISOString()]);
    });
  }

  if (name === "codex") {
    it("prints a command's long output at a cost in line with its length", async (t) => {
      const cmd = `sleep 0.3; for i in $(seq 4000); do printf '%079d\\n' $i; done`;
      const agent = await agentFor(t, name, () => ({ print: [{ tool: "exec_command", input: { cmd } }, DONE] }));
      const { stdout, exitCode } = await subagent(["run", name, "--json", "[[print]]"], agent.request);
      const call = stdout
        .split("\n")
        .map((line) => JSON.parse(line))
        .findLast(({ type }) => type === "tool");
      assert.deepEqual([exitCode, call.output.trimEnd().split("\n").length], [0, 4000]);
      assert.ok(stdout.length < 4 * 320_000, `${stdout.length} characters`);
    });
  }
});
