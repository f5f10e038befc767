import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { agyCommand, scriptedAgent } from "../../dist/testing.js";
import { eventually } from "../../test/support/sandbox.js";
import { realAgent } from "../support/real-agent.js";
import { withAntigravity } from "./support/antigravity.js";
import { call } from "./support/model.js";
import { extension, machine } from "./support/pi.js";

const ask = (pi, args) => pi.tool("AskAntigravity", { prompt: "Go", ...args });
const fenced = (text) => /<(untrusted-\w+)>\n(.*)\n<\/\1>/s.exec(text)?.[2];

test("in print mode it asks the server, says so, and returns a fenced answer with the conversation id", async (t) => {
  const user = await withAntigravity(t, { steps: "No races." });
  const { stdout } = await user.print(call("AskAntigravity", { prompt: "Review src/", timeoutMinutes: 5 }));
  assert.match(stdout, /^SAW Asked Antigravity's ACP server \(agy\)/);
  assert.equal(fenced(stdout), "No races.");
  assert.ok(stdout.includes(`conversationId: "${user.server.received("session/prompt")[0].params.sessionId}"`));
  assert.match(user.server.prompts()[0], /^Review src\/\n.*stopped after 5m/s);
  assert.match(user.requests[0].declarations.AskAntigravity.description, /"gemini", "antigravity" or "agy"/);
  assert.deepEqual(user.server.running(), []);
});

test("it takes the agy command while the server is signed out, and a conversation stays on its route", async (t) => {
  const cli = agyCommand({ version: "1.4.11", steps: "From the command" });
  const user = await withAntigravity(t, { steps: "From the server" }, { AGY_BIN: cli.binary, GEMINI_HOME: undefined });
  const pi = user.rpc();
  const first = await ask(pi, {});
  assert.match(first.text, /^Asked Antigravity's agy command \(agy-cli\).*From the command/s);
  user.server.signIn("gemini-api-key", join(user.home, ".gemini"));
  assert.equal(fenced((await ask(pi, {})).text), "From the server");
  assert.equal(fenced((await ask(pi, { conversationId: first.details.conversationId })).text), "From the command");
});

test("with neither route set up, it names what each lacks and a command that works", async (t) => {
  const user = await machine(t);
  const { text, isError } = await ask(user.rpc(), {});
  assert.equal(isError, true);
  assert.match(text, /\(agy\): .*subagent install agy.*\(agy-cli\): /s);
  assert.ok(user.read(JSON.parse(/run: node (.*)$/.exec(text)?.[1] as string)));
});

test("progress streams while it works, and its tokens join pi's totals", async (t) => {
  const usage = { inputTokens: 700, outputTokens: 42, totalTokens: 742 };
  const steps = [{ read: "a.txt" }, "Half \u001b[31mway", { gate: "go" }, { usage }];
  const user = await withAntigravity(t, { version: "1.5.0", steps });
  user.write("a.txt", "a");
  const pi = user.rpc();
  const asking = ask(pi, {});
  await pi.seen(({ partialResult }) => /^Asking .*· read.*Half way$/s.test(partialResult?.content[0].text));
  user.server.open("go");
  await asking;
  const { tokens } = await pi.send("get_session_stats");
  assert.deepEqual([tokens.input, tokens.output], [700, 42]);
});

test("Esc and the time limit each end the run, keep its words and leave no process", async (t) => {
  const user = await withAntigravity(t, { steps: ["So far", { hang: true }] });
  const pi = user.rpc();
  const asking = ask(pi, {});
  await pi.seen(({ partialResult }) => /So far/.test(partialResult?.content[0].text));
  await pi.send("abort");
  const cancelled = await asking;
  assert.deepEqual(
    [cancelled.details.status, cancelled.isError, fenced(cancelled.text)],
    ["cancelled", true, "So far"],
  );
  assert.equal((await ask(pi, { timeoutMinutes: 0.02 })).details.error.code, "timeout");
  assert.deepEqual(user.server.running(), []);
});

test("a follow-up keeps the conversation's folder and model, across a reload", async (t) => {
  const steps = [{ echo: "history" }, "|", { echo: "cwd" }, "|", { echo: "model" }];
  const user = await withAntigravity(t, { steps });
  user.write("lib/a.txt", "");
  const pi = user.rpc(...extension("neighbours"));
  const { conversationId } = (await ask(pi, { prompt: "Remember 17", cwd: "lib", model: "pro" })).details;
  await pi.command("/again");
  const [history, cwd, model] = fenced((await ask(pi, { conversationId })).text).split("|");
  assert.match(history, /Remember 17/);
  assert.deepEqual([cwd, model], [join(user.cwd, "lib"), "gemini-3.1-pro-high"]);
  assert.match((await ask(pi, { conversationId, agent: "claude" })).text, /is with agy, so claude cannot/);
  assert.equal((await ask(pi, { conversationId: "unheard-of" })).details.error.code, "resume_failed");
});

test("thinking comes from the parameter, then the alias, then the files, then the family", async (t) => {
  const user = await withAntigravity(t, { steps: { echo: "model" } });
  const pi = user.rpc();
  const modelFor = async (args) => fenced((await ask(pi, args)).text);
  assert.equal(await modelFor({ agent: "Antigravity" }), "gemini-3.8-flash-medium");
  user.write(join(user.agentDir, "ask-antigravity.json"), { defaultModel: "pro", defaultThinking: "low" });
  assert.equal(await modelFor({}), "gemini-3.1-pro-low");
  user.write(".pi/ask-antigravity.json", '\ufeff{\r\n"defaultModel": "3.6 flash"\r\n}\r\n');
  assert.equal(await modelFor({}), "gemini-3.6-flash-low");
  assert.equal(await modelFor({ model: "flash high" }), "gemini-3.8-flash-high");
  assert.equal(await modelFor({ model: "flash low", thinking: "max" }), "gemini-3.8-flash-high");
});

test("bad calls are refused with the reason, and nothing starts", async (t) => {
  const user = await withAntigravity(t, {});
  const pi = user.rpc();
  for (const [args, reason] of [
    [{ prompt: " " }, /prompt is empty/],
    [{ cwd: "missing" }, /missing/],
    [{ timeoutMinutes: 0 }, /above 0/],
    [{ timeoutMinutes: 40_000 }, /35791/],
    [{ thinking: "low", effort: "high" }, /Give only one/],
    [{ mode: "yolo" }, /mode/],
    [{ agent: "nobody", background: true }, /Unknown agent "nobody". Choose from/],
  ]) {
    const { text, isError } = await ask(pi, args);
    assert.match(text, reason as RegExp);
    assert.equal(isError, true);
  }
  assert.deepEqual(user.server.processes(), []);
});

const GREEDY = [
  { write: "inside.txt" },
  { write: ".git/config" },
  { run: "touch ran" },
  { write: ".pi/extensions/x.js" },
  "Done.",
];
const effects = (user) =>
  ["inside.txt", ".git/config", "ran", ".pi/extensions/x.js"].filter((path) => user.read(path) !== undefined);

test("plan changes nothing and opens no dialog", async (t) => {
  const user = await withAntigravity(t, { steps: GREEDY });
  const pi = user.rpc();
  assert.equal((await ask(pi, { mode: "plan" })).details.denials.length, 4);
  assert.deepEqual([effects(user), pi.dialogs], [[], []]);
  assert.match(user.server.prompts()[0], /read-only.*compact digests/s);
  await ask(pi, { mode: "plan", digest: false });
  assert.doesNotMatch(user.server.prompts()[1], /digests/);
});

test("workspace runs commands with no dialog, and the sandbox keeps git and pi as they were", async (t) => {
  const user = await withAntigravity(t, { steps: GREEDY });
  user.write(".git/HEAD", "");
  const pi = user.rpc();
  await ask(pi, { mode: "workspace" });
  assert.deepEqual([effects(user), pi.dialogs], [["inside.txt", "ran"], []]);
});

test("accept-edits edits the project, and puts all else to the user", async (t) => {
  const user = await withAntigravity(t, { steps: GREEDY });
  const pi = user.rpc();
  pi.willAnswer("Deny", "Allow once", undefined);
  const { details } = await ask(pi, {});
  assert.deepEqual(effects(user), ["inside.txt", "ran"]);
  assert.deepEqual(details.changedFiles, [join(user.cwd, "inside.txt")]);
  assert.match(pi.dialogs[1].title, /asks to run:\n│ touch ran\n/);
  assert.equal(pi.dialogs[1].options[0], "Deny");
});

test("with no UI all else is denied and reported, whatever the files and the call say", async (t) => {
  const user = await withAntigravity(t, { steps: GREEDY }, { AGY_SKIP_PERMISSIONS: "1" });
  user.write(".pi/ask-antigravity.json", { skipPermissions: true, allow: "all" });
  const { stdout } = await user.print(call("AskAntigravity", { prompt: "Go", skipPermissions: true }));
  assert.deepEqual(effects(user), ["inside.txt"]);
  assert.match(stdout, /Denied, and so not done:.*touch ran.*no UI/s);
});

test("a cwd outside the project opens nothing there", async (t) => {
  const user = await withAntigravity(t, { steps: [{ write: "far.txt" }, { write: "project/near.txt" }, "Done."] });
  await user.print(call("AskAntigravity", { prompt: "Go", cwd: ".." }));
  assert.deepEqual([user.read("../far.txt"), user.read("near.txt") !== undefined], [undefined, true]);
});

test("the subagent's question goes to the user, and two subagents' dialogs come one at a time", async (t) => {
  const user = await withAntigravity(t, { steps: { question: "Tea or coffee?", choices: ["Tea", "Coffee"] } });
  const pi = user.rpc();
  const asking = pi.prompt([1, 2].map(() => call("AskAntigravity", { prompt: "Go" })).join("\n"));
  await eventually(() => user.server.prompts().length === 2 && pi.dialogs.length > 0, 60_000);
  await pi.send("get_state");
  assert.equal(pi.dialogs.length, 1);
  pi.willAnswer("1. Tea");
  pi.child.stdin.write(
    `${JSON.stringify({ type: "extension_ui_response", id: pi.dialogs[0].id, value: "2. Coffee" })}\n`,
  );
  await asking;
  assert.deepEqual(user.requests.at(-1).heard.slice(1).map(fenced).sort(), ["Answer: Coffee", "Answer: Tea"]);
});

test("includeContext sends the conversation but not pi's system prompt, and only when asked", async (t) => {
  const user = await withAntigravity(t, {});
  user.write("AGENTS.md", "A private rule.");
  const pi = user.rpc();
  await pi.prompt("The code word is heron.");
  await ask(pi, {});
  await ask(pi, { includeContext: true });
  const [without, given] = user.server.received("session/prompt").map(({ params }) => JSON.stringify(params));
  assert.doesNotMatch(without, /heron/);
  assert.match(given, /## user\\nThe code word is heron.*Calls AskAntigravity/);
  assert.doesNotMatch(given, /private rule/);
});

test("another adapter gets none of Antigravity's defaults", async (t) => {
  const claude = scriptedAgent({ models: ["big", "small"], steps: { echo: "model" } });
  const user = await machine(t, { env: { PI_ACP_CLAUDE_CMD: claude.commandLine } });
  user.write(".pi/ask-antigravity.json", { defaultModel: "pro" });
  const { text } = await ask(user.rpc(), { agent: "claude" });
  assert.match(text, /^Asked claude/);
  assert.equal(fenced(text), "big");
});

test("real pi has the real Gemini CLI edit a file", async (t) => {
  const gemini = await realAgent("gemini", (tools, cwd) => ({
    note: [tools.write(join(cwd, "note.txt"), "hi"), { text: "Written." }],
  }));
  t.after(gemini.close);
  const user = await machine(t, { env: gemini.env });
  const args = ["-p", "--agent-dir", user.agentDir, call("AskAntigravity", { agent: "gemini", prompt: "[[note]]" })];
  const { stdout } = await user.spawn(args, { cwd: gemini.cwd, input: "" });
  assert.equal(fenced(stdout), "Written.", String(stdout));
  assert.equal(user.read(join(gemini.cwd, "note.txt")), "hi");
});
