import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "./support/model.js";
import { extension, machine, PACKAGE } from "./support/pi.js";

const OURS = [
  "view_file",
  "run_command",
  "write_to_file",
  "replace_file_content",
  "ask_question",
  "manage_task",
  "schedule",
];
const PI_OWN = ["read", "bash", "edit", "write"];
const declared = (user) =>
  user.requests
    .at(-1)
    .tools.filter((name) => name !== "AskAntigravity")
    .sort();
const sorted = (...names) => names.flat().sort();

test("pi install gives both extensions, and pi remove takes them away", async (t) => {
  const user = await machine(t, { settings: { packages: [] } });
  assert.equal((await user.spawn(["install", PACKAGE])).exitCode, 0);
  await user.print("hello");
  assert.deepEqual(sorted(user.requests.at(-1).tools), sorted(OURS, "AskAntigravity"));
  assert.equal((await user.spawn(["remove", PACKAGE])).exitCode, 0);
  await user.print("hello");
  assert.deepEqual(sorted(user.requests.at(-1).tools), sorted(PI_OWN));
});

test("by default the mode follows the model, and so does the status line", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  for (const [modelId, isOn] of [
    ["gemini-mock", true],
    ["other-mock", false],
    ["gemini-mock", true],
  ]) {
    await pi.send("set_model", { provider: "mock", modelId });
    await pi.prompt("hello");
    assert.deepEqual(declared(user), sorted(isOn ? OURS : PI_OWN));
    assert.equal(user.requests.at(-1).system.includes("# Messages and waiting"), isOn);
    assert.equal(pi.status("agy-mode"), isOn ? "↑ agy mode (gemini-only)" : undefined);
  }
});

test("/agy-mode takes every spelling, and refuses others", async (t) => {
  const user = await machine(t);
  const pi = user.rpc("--model", "other-mock");
  const spellings = {
    always: "always on FORCE",
    "gemini-only": "gemini-only gemini auto default",
    off: "off never disabled",
  };
  for (const [mode, words] of Object.entries(spellings)) {
    for (const word of words.split(" "))
      assert.match(await pi.command(`/agy-mode ${word}`), RegExp(`^agy mode: ${mode} `));
    await pi.prompt("hello");
    assert.deepEqual(declared(user), sorted(mode === "always" ? OURS : PI_OWN));
    assert.deepEqual(JSON.parse(user.read(join(user.agentDir, "agy-mode.json"))), { version: 1, mode });
  }
  assert.match(
    await pi.command("/agy-mode maybe"),
    /"maybe" is not an agy mode. Use \/agy-mode always\|gemini-only\|off/,
  );
  assert.equal(await pi.command("/agy-mode"), "agy mode: off (from this session); not active for other-mock.");
});

test("the session's entry beats agy-mode.json, which beats settings.json", async (t) => {
  const user = await machine(t, { settings: { agyMode: "never" } });
  const file = join(user.agentDir, "agy-mode.json");
  assert.match((await user.print("/agy-mode")).stderr, /^agy mode: off \(from agyMode in settings.json\)/);
  user.write(file, '\ufeff{\r\n  "mode": "on"\r\n}\r\n');
  await user.print("--model", "other-mock", "hello");
  assert.deepEqual(declared(user), sorted(OURS));

  await user.print("/agy-mode off", "hello");
  user.write(file, { mode: "always" });
  assert.match((await user.print("--continue", "/agy-mode", "hello")).stderr, /off \(from this session\)/);
  assert.deepEqual(declared(user), sorted(PI_OWN));
  await user.print("a new session");
  assert.deepEqual(declared(user), sorted(OURS));
});

test("a broken agy-mode.json is named, passed over and never overwritten", async (t) => {
  const user = await machine(t);
  const file = join(user.agentDir, "agy-mode.json");
  user.write(file, "{mode: off");
  const { stderr } = await user.print("hello", "/agy-mode off", "hello");
  assert.ok(stderr.startsWith(`Cannot use ${file}`), stderr);
  assert.match(stderr, /Set for this session only/);
  assert.deepEqual(
    user.requests.map(({ tools }) => tools.includes("view_file")),
    [true, false],
  );
  assert.equal(user.read(file), "{mode: off");
});

test("our prompt keeps the skills, the project's instructions and other extensions' rules", async (t) => {
  const user = await machine(t);
  user.write("AGENTS.md", "Indent with tabs here.");
  user.write(join(user.agentDir, "skills/brew/SKILL.md"), "---\nname: brew\ndescription: Brews good tea\n---\nBoil.");
  await user.print(...extension("neighbours"), "--append-system-prompt", "Sign as Pi.", "hello");
  const { system } = user.requests.at(-1);
  for (const part of [
    "# Task list",
    "Indent with tabs here.",
    "Brews good tea",
    "Sign as Pi.",
    "The neighbour's own rule.",
  ]) {
    assert.ok(system.includes(part), part);
  }
  assert.doesNotMatch(system, /Use read to examine/);
});

test("a prompt from the session's creator is left alone, and the tools still change", async (t) => {
  const user = await machine(t);
  await user.print("--system-prompt", "You review code.", "hello");
  assert.match(user.requests.at(-1).system, /^You review code\./);
  assert.doesNotMatch(user.requests.at(-1).system, /# Task list/);
  assert.deepEqual(declared(user), sorted(OURS));
});

test("a wrapper is declared only while its target is there", async (t) => {
  const user = await machine(t);
  await user.print("--exclude-tools", "bash,write", "hello");
  assert.deepEqual(declared(user), sorted(OURS.filter((name) => name !== "run_command" && name !== "write_to_file")));
  assert.doesNotMatch(user.requests.at(-1).system, /run_command|write_to_file/);
  await user.print("--tools", "read,view_file,AskAntigravity", "hello");
  assert.deepEqual(sorted(user.requests.at(-1).tools), ["AskAntigravity", "view_file"]);
  await user.print("--tools", "read", "hello");
  assert.deepEqual(user.requests.at(-1).tools, ["read"]);
  assert.doesNotMatch(user.requests.at(-1).system, /# Who you are/);
});

const RELAYS = [
  ["search_web", { query: "acp", domain: "example.org" }, 'web_search {"query":"acp","domainFilter":["example.org"]}'],
  ["read_url_content", { Url: "https://example.org" }, 'fetch_content {"url":"https://example.org"}'],
  ["send_message", { Recipient: "a1", Message: "stop" }, 'steer_subagent {"agent_id":"a1","message":"stop"}'],
] as const;

test("tools that register late get their wrappers, and turning the mode off removes only our names", async (t) => {
  const user = await machine(t);
  const pi = user.rpc(...extension("neighbours"));
  await pi.command("/arrive");
  for (const [name, args, answer] of RELAYS) assert.equal((await pi.tool(name, args)).text, answer);
  assert.deepEqual(
    declared(user),
    sorted(
      OURS,
      RELAYS.map(([name]) => name),
      "ask_user_question",
    ),
  );
  assert.equal((await pi.tool("schedule", {})).text, "schedule {}");
  await pi.command("/agy-mode off");
  await pi.prompt("hello");
  assert.deepEqual(
    declared(user),
    sorted(PI_OWN, "schedule", "web_search", "fetch_content", "steer_subagent", "ask_user_question"),
  );
});

test("the wrappers of other extensions' tools work in print mode", async (t) => {
  const user = await machine(t);
  const { heard } = await user.print(
    ...extension("neighbours"),
    "/arrive",
    RELAYS.map(([name, args]) => call(name, args)).join("\n"),
  );
  assert.deepEqual(
    heard.slice(1),
    RELAYS.map(([, , answer]) => answer),
  );
});

test("with the older extensions installed too, pi starts, they keep their names, and the user is told", async (t) => {
  const older = extension("older");
  for (const [packages, args] of [
    [[PACKAGE], older],
    [[], ["-e", PACKAGE, ...older]],
  ]) {
    const user = await machine(t, { settings: { packages } });
    const { heard, stderr } = await user.print(...args, `${call("AskAntigravity")}\n${call("view_file")}`);
    assert.deepEqual(heard.slice(1), ["the older AskAntigravity", "the older view_file"]);
    assert.match(stderr, /provides AskAntigravity.*pi remove.*provides view_file.*pi remove/s);
    const pi = user.rpc(...args);
    await pi.send("get_state");
    assert.equal(await pi.command("/agy"), "the older /agy");
    assert.equal(await pi.command("/agy-mode"), "the older /agy-mode");
  }
});
