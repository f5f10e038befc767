import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { agy, codex, copilot, cursor, custom, gemini, run, start } from "acp-subagents";
import { agyServer, scriptedAgent } from "acp-subagents/testing";
import { eventsOf, sandbox } from "../support/sandbox.js";

const OPTIONS = [
  { optionId: "yes", name: "Yes", kind: "allow_once" },
  { optionId: "no", name: "No", kind: "reject_once" },
];
const asking = (toolCall) => ({ request: "session/request_permission", params: { toolCall, options: OPTIONS } });

/** Plays `steps` behind a vendor's adapter, and returns the agent's record and the run's outcome. */
async function play(create, script, request = {}) {
  const agent = scriptedAgent(script);
  const { cwd } = sandbox();
  const turn = start(create({ command: agent.command }), { prompt: "x", cwd, ...request });
  const events = await eventsOf(turn);
  return { agent, cwd, events, result: await turn.wait(), choices: agent.answers().map(({ choice }) => choice) };
}

test("`edit` grants no write to any agent's settings, hooks or MCP servers", async () => {
  const guarded = [".git/hooks/pre-commit", ".claude/settings.json", ".mcp.json", "sub/.gemini/settings.json"].concat([
    ".agents/hooks.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".github/hooks/a.json",
    ".pi/mcp.json",
  ]);
  const steps = [...guarded, ".gitignore", "agents/a.ts"].map((write) => ({ write }));
  const { cwd, result } = await play(custom, steps, { allow: "edit" });
  assert.equal(result.denials.length, guarded.length);
  assert.deepEqual(readdirSync(cwd), [".gitignore", "agents"]);
});

test("agy's commands, MCP tools and web searches are judged by the rules for them", async () => {
  const search = asking({ toolCallId: "s", kind: "search", title: "Run search_web?" });
  const server = agyServer({ steps: [{ run: "echo hi" }, { mcp: "notes/save" }, search, "Done."] });
  const request = { prompt: "x", cwd: sandbox().cwd, env: server.signIn() };
  const adapter = agy({ binary: server.binary });
  const denied = await run(adapter, { ...request, allow: "edit" });
  assert.deepEqual(
    denied.denials.map(({ kind }) => kind),
    ["execute", "other", "fetch"],
  );
  const turn = start(adapter, { ...request, allow: { commands: ["echo hi"], mcpTools: ["notes/*"], fetch: true } });
  const command = (await eventsOf(turn)).findLast(({ kind, type }) => type === "tool" && kind === "execute");
  assert.deepEqual([(await turn.wait()).denials, command.output.trim()], [[], "hi"]);
});

test("a rule grants Gemini's command only where its folder is known to be inside cwd", async () => {
  const notes = ["[current working directory /w]", "[in sub] (Test)", "[in ..]", "[in a] (b/../..]", "other"];
  const steps = notes.map((text) =>
    asking({
      toolCallId: text,
      kind: "execute",
      title: "npm test",
      content: [{ type: "content", content: { type: "text", text } }],
    }),
  );
  const { choices } = await play(gemini, steps, { allow: { commands: ["npm test"] } });
  assert.deepEqual(choices, ["allow_once", "allow_once", "reject_once", "reject_once", "reject_once"]);
});

describe("copilot", () => {
  test("status lines become notices", async () => {
    const { result, events } = await play(copilot, ["Info: /w/note.txt", "Info: ", "none."]);
    assert.equal(result.text, "Info: none.");
    assert.ok(events.some(({ type, text }) => type === "notice" && text === "Info: /w/note.txt"));
  });

  test("an MCP server that it would drop is refused", async () => {
    const { result } = await play(copilot, "hi", { mcpServers: [{ name: "notes", command: "notes" }] });
    assert.equal(result.error?.code, "invalid_request");
  });

  test("a title that the model chose names no MCP tool", async () => {
    const steps = [{}, { description: "notes-save" }].flatMap((rawInput, id) => [
      { update: { sessionUpdate: "tool_call", toolCallId: `${id}`, kind: "other", title: "notes-save", rawInput } },
      asking({ toolCallId: `${id}`, kind: "other", title: "save", rawInput }),
    ]);
    const { choices } = await play(copilot, steps, { allow: { mcpTools: ["notes/save"] } });
    assert.deepEqual(choices, ["allow_once", "reject_once"]);
  });
});

describe("cursor", () => {
  test("is asked for its efforts, and gets no allow list of an untrusted project", async () => {
    const agent = scriptedAgent([{ read: ".cursor/cli.json" }, "Done."]);
    const { cwd } = sandbox();
    mkdirSync(join(cwd, ".cursor"));
    const seen = async (permissions, request = {}) => {
      writeFileSync(join(cwd, ".cursor/cli.json"), JSON.stringify({ permissions }));
      const turn = start(cursor({ command: agent.command }), { prompt: "x", cwd, ...request });
      const call = (await eventsOf(turn)).findLast(({ type }) => type === "tool");
      return (await turn.wait()).error?.code ?? Object.keys(JSON.parse(call.output)).join();
    };
    const loose = { allow: ["Shell(*)"] };
    assert.deepEqual([await seen(loose), await seen(loose, { sandbox: false })], ["", "denied"]);
    assert.equal(await seen(loose, { trust: true }), "permissions");
    assert.equal(await seen({ allow: [], deny: ["Shell(rm)"] }, { sandbox: false }), "permissions");
    assert.equal(agent.received("initialize")[0].params.clientCapabilities._meta.parameterizedModelPicker, true);
  });

  const options = [
    { id: "r", label: "Red" },
    { id: "b", label: "Blue" },
  ];
  const steps = [
    { request: "cursor/ask_question", params: { questions: [{ id: "q1", prompt: "Which colour?", options }] } },
    { request: "cursor/create_plan", params: { name: "Paint", plan: "1. Buy paint", todos: [] } },
    "Done.",
  ];
  const outcomesOf = (agent) => agent.answers().map(({ result }) => result.outcome);

  test("questions and plans go to onQuestion", async () => {
    const onQuestion = ({ text }) => (text.includes("Buy paint") ? "Accept" : "Blue");
    const { agent } = await play(cursor, steps, { onQuestion });
    assert.deepEqual(outcomesOf(agent), [
      { outcome: "answered", answers: [{ questionId: "q1", selectedOptionIds: ["b"] }] },
      { outcome: "accepted" },
    ]);
  });

  test("with nobody to ask they are declined, even under `all`", async () => {
    const { agent, result } = await play(cursor, steps, { allow: "all" });
    assert.deepEqual(
      outcomesOf(agent).map(({ outcome }) => outcome),
      ["skipped", "rejected"],
    );
    assert.deepEqual(
      result.denials.map(({ kind }) => kind),
      ["question", "question"],
    );
  });

  test("it works in its read-only mode unless edits are allowed", async () => {
    const script = { modes: ["agent", "plan", "ask"], steps: { echo: "mode" } };
    assert.equal((await play(cursor, script)).result.answer, "ask");
    assert.equal((await play(cursor, script, { allow: "edit" })).result.answer, "agent");
  });
});

test("a rule covers Codex's command inside the system's shell, and inside no other program", async () => {
  const lines = {
    "npm test": "allow_once",
    "/bin/bash -lc 'npm test'": "allow_once",
    '/usr/bin/zsh -c "npm test"': "allow_once",
    "./tools/bash -lc 'npm test'": "reject_once",
    "/tmp/bin/bash -lc 'npm test'": "reject_once",
    "/bin/bash -lc 'npm test; rm x'": "reject_once",
    "/bin/bash -lc 'npm test' && rm x": "reject_once",
    "BASH_ENV=x /bin/bash -lc 'npm test'": "reject_once",
  };
  const steps = Object.keys(lines).map((command, n) =>
    asking({ toolCallId: `c${n}`, kind: "execute", title: "npm test", rawInput: { command } }),
  );
  const { choices } = await play(codex, [...steps, "ok"], { allow: { commands: ["npm test"] } });
  assert.deepEqual(choices, Object.values(lines));
});
