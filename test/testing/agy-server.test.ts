import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { agyServer } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";
import { rawClient } from "./raw-client.js";

const UID = process.platform === "linux" ? ["--uid="] : [];
const profile = (home, file) => join(home, ".gemini", "antigravity-acp", file);
const connect = (t, server, options = {}) => rawClient(t, server, { command: [server.binary, ...UID], ...options });

function withSettings(text) {
  const box = sandbox();
  mkdirSync(profile(box.home, ""), { recursive: true });
  writeFileSync(profile(box.home, "settings.json"), text);
  return box;
}

async function signedIn(t, script, type?) {
  const server = agyServer(script);
  const env = server.signIn(type);
  const client = connect(t, server, { env });
  const { result } = await client.open();
  return { server, env, client, opened: result, sessionId: result.sessionId };
}

describe("the stand-in for agy_acp_server", { concurrency: 3 }, () => {
  test("on Linux it needs --uid=, and elsewhere refuses it", async (t) => {
    const server = agyServer();
    const client = connect(t, server, { command: [server.binary, ...(UID.length ? [] : ["--uid="])] });
    await client.closed;
    assert.match(client.stderr, /nobody|Unknown command line flag 'uid'/);
  });

  test("it keeps out of the user's own profile", async (t) => {
    const client = connect(t, agyServer(), { env: { GEMINI_HOME: join(userInfo().homedir, ".gemini") } });
    assert.deepEqual(await client.closed, [1, null]);
    assert.match(client.stderr, /will not touch/);
  });

  test("started through a link it misses the harness, unless told where that is", async (t) => {
    const server = agyServer();
    const link = join(sandbox().root, "server");
    symlinkSync(server.binary, link);
    const lost = connect(t, server, { command: [link, ...UID], env: server.signIn() });
    assert.equal((await lost.call("initialize", { protocolVersion: 2 })).result.protocolVersion, 2);
    assert.match((await lost.open()).error.data.details, /^Could not find default localharness binary/);
    const env = { ...server.signIn(), ANTIGRAVITY_HARNESS_PATH: join(dirname(server.binary), "localharness_external") };
    assert.ok((await connect(t, server, { command: [link, ...UID], env }).open()).result.sessionId);
  });

  test("a key alone selects no method; `authenticate` does, and rewrites the settings", async (t) => {
    const client = connect(t, agyServer(), { env: { GEMINI_API_KEY: "k" }, box: withSettings("# Hjson\ngcp: {}\n") });
    assert.match((await client.open()).error.data.message, /^No authentication method selected/);
    assert.deepEqual((await client.call("authenticate", { methodId: "gemini-api-key" })).result, {});
    assert.deepEqual(JSON.parse(readFileSync(profile(client.home, "settings.json"), "utf8")), {
      gcp: {},
      auth: { type: "gemini-api-key" },
    });
    assert.ok((await client.open()).result);
  });

  test("with no key `authenticate` passes and the session fails; settings that it cannot parse stay", async (t) => {
    const client = connect(t, agyServer(), { box: withSettings("{{") });
    assert.deepEqual((await client.call("authenticate", { methodId: "vertex-ai" })).result, {});
    assert.equal((await client.open()).error.code, -32000);
    assert.equal(readFileSync(profile(client.home, "settings.json"), "utf8"), "{{");
  });

  for (const [type, count] of [
    ["oauth-personal", 11],
    ["oauth-business", 11],
    ["gemini-api-key", 14],
    ["agent-platform", 14],
  ]) {
    test(`${type} is offered ${count} models`, async (t) => {
      const ids = (await signedIn(t, {}, type)).opened.models.availableModels.map(({ modelId }) => modelId);
      assert.deepEqual([ids.length, ids.includes("gemini-pro-agent")], [count, count === 11]);
    });
  }

  test("with no token `session/new` blocks until the browser comes back", async (t) => {
    const server = agyServer();
    const client = connect(t, server, {
      env: { BROWSER: "false" },
      box: withSettings('{"auth":{"type":"oauth-personal"}}'),
    });
    const opening = client.open();
    await eventually(() => client.stderr.includes("authenticate the ACP server: https://accounts.google.com/"));
    await eventually(() => server.browsers().join() === "false,system");
    assert.equal(client.stdout, "");
    await fetch(server.redirect());
    assert.ok((await opening).result.sessionId);
    assert.equal(statSync(profile(client.home, "acp_token.json")).mode & 0o777, 0o600);
  });

  test("a bare GET gets 200, ends the flow and clears the stored token", async (t) => {
    const server = agyServer({ token: "dead", linkOn: "stdout" });
    const env = { ...server.signIn("oauth-personal"), PYTHONUNBUFFERED: "1" } as any;
    const client = connect(t, server, { env });
    const signingIn = client.call("authenticate", { methodId: "oauth-personal" });
    await eventually(() => client.stdout.startsWith("Open the following link"));
    assert.equal((await fetch(new URL(server.redirect()).origin)).status, 200);
    assert.match((await signingIn).error.message, /did not complete successfully/);
    assert.equal(existsSync(join(env.GEMINI_HOME, "antigravity-acp", "acp_token.json")), false);
  });

  test("the flow times out", async (t) => {
    const { error } = await connect(t, agyServer({ signInTimeoutMs: 20 })).call("authenticate", {
      methodId: "oauth-personal",
    });
    assert.deepEqual([error.code, error.data], [-32000, { reason: "onboarding_failed" }]);
    assert.match(error.message, /Timed out/);
  });

  test("an ineligible account fails after the browser", async (t) => {
    const server = agyServer({ ineligible: true });
    const signingIn = connect(t, server).call("authenticate", { methodId: "oauth-personal" });
    await fetch(await eventually(server.redirect));
    assert.match((await signingIn).error.message, /^Onboarding failed: User is ineligible/);
  });

  test("a business sign-in can go on to a second link", async (t) => {
    const server = agyServer({ token: "dead", chooseLicense: true });
    const client = connect(t, server, { env: server.signIn("oauth-business") });
    const opening = client.open();
    await fetch(await eventually(server.redirect));
    await fetch(await eventually(() => /Enterprise license: (\S+)\n/.exec(client.stderr)?.[1]));
    assert.ok((await opening).result.sessionId);
  });

  test("a token in the keychain needs no file", async (t) => {
    const box = withSettings('{"auth":{"type":"oauth-personal"}}');
    assert.ok((await connect(t, agyServer({ token: "keychain" }), { box }).open()).result.sessionId);
  });

  test("without IPv6 it aborts, unless a flag says not to", { skip: UID.length === 0 }, async (t) => {
    const server = agyServer({ noIpv6: true });
    assert.deepEqual(await connect(t, server).closed, [134, null]);
    const command = [server.binary, ...UID, "--enforce_kernel_ipv6_support=false"];
    assert.ok((await connect(t, server, { command }).call("initialize")).result.agentInfo);
  });

  test("a prompt of /logout signs out", async (t) => {
    const { client, sessionId, env } = await signedIn(t, {}, "oauth-personal");
    await client.prompt(sessionId, "/logout");
    assert.equal((await client.prompt(sessionId)).error.data.reason, "logged_out");
    assert.equal(existsSync(join(env.GEMINI_HOME, "antigravity-acp", "acp_token.json")), false);
  });

  test("1.5 has bare models, a thinking level and usage, and writes a skill into the workspace", async (t) => {
    const { client, sessionId } = await signedIn(t, { version: "1.5.0", steps: { echo: "model" } });
    const set = (configId, value) => client.call("session/set_config_option", { sessionId, configId, value });
    await set("model", "gemini-3.1-pro");
    assert.equal((await set("thinking_level", "medium")).error.code, -32602);
    assert.deepEqual(
      (await set("thinking_level", "low")).result.configOptions.map((one) => one.currentValue),
      ["gemini-3.1-pro", "default", "low"],
    );
    assert.ok((await client.prompt(sessionId)).result.usage.totalTokens);
    assert.deepEqual(client.said(), ["gemini-3.1-pro-low"]);
    assert.ok(existsSync(join(client.cwd, "skills/system/run-workflow/SKILL.md")));
  });

  test("1.3 has none of that", async (t) => {
    const { client, sessionId } = await signedIn(t, {});
    const { error } = await client.call("session/set_config_option", {
      sessionId,
      configId: "model",
      value: "gemini-3.1-pro",
    });
    assert.equal(error.message, "Model 'gemini-3.1-pro' is not available for the current authentication method.");
    assert.deepEqual((await client.prompt(sessionId)).result, { stopReason: "end_turn" });
    assert.equal(existsSync(join(client.cwd, "skills")), false);
  });

  test("an approved new file is written under another id, and the approved id fails", async (t) => {
    const { client, sessionId } = await signedIn(t, {
      steps: [{ write: "a.txt", content: "A" }, { write: "../outside.txt" }],
    });
    await client.prompt(sessionId);
    const calls = client.updates.filter((one) => one.toolCallId);
    assert.deepEqual(
      calls.map((one) => [one.toolCallId === calls[0].toolCallId, one.status, one.rawOutput]),
      [
        [true, "pending", undefined],
        [false, "in_progress", undefined],
        [false, "completed", "Create a.txt"],
        [true, "failed", "Tool call was approved but never executed."],
      ],
    );
    assert.deepEqual(
      [readFileSync(join(client.cwd, "a.txt"), "utf8"), existsSync(join(client.root, "outside.txt"))],
      ["A", false],
    );
  });

  test("a later process replays the history, forgets the model and remembers 'always'", async (t) => {
    const { server, env, client, sessionId } = await signedIn(t, { steps: [{ run: "true" }, "a", "b"] });
    await client.call("session/set_model", { sessionId, modelId: "gemini-3.1-pro-low" });
    await client.prompt(sessionId);
    const later = connect(t, server, { env });
    assert.equal((await later.call("session/resume", { sessionId: "other", cwd: later.cwd })).error.code, -32002);
    assert.equal((await later.call("session/list")).result.sessions[0].sessionId, sessionId);
    const { result } = await later.call("session/load", { sessionId, cwd: later.cwd });
    assert.deepEqual([later.said(), result.models.currentModelId], [["ab"], "gemini-3.8-flash-high"]);
    await later.prompt(sessionId);
    assert.deepEqual(
      server.answers().map(({ choice }) => choice),
      ["allow_always"],
    );
  });

  test("overlapping prompts spoil each other, and a cancel leaks its text", async (t) => {
    const { client, sessionId } = await signedIn(t, { version: "1.5.0", steps: ["a", { hang: true }] });
    const first = client.prompt(sessionId);
    await eventually(() => client.said().length > 0);
    assert.equal((await client.prompt(sessionId)).result.stopReason, "end_turn");
    client.cancel(sessionId);
    assert.equal((await first).result.stopReason, "cancelled");
    assert.match(
      client.said().join("|"),
      /^a\|.*Concurrent receive_steps.*\|context canceled\|The request was cancelled by the client\.$/,
    );
  });

  test("SIGTERM brings a stack dump and leaves the harness", async (t) => {
    const { server, client } = await signedIn(t, {});
    client.child.kill();
    assert.deepEqual(await client.closed, [null, "SIGTERM"]);
    assert.match(client.stderr, /Raising signal 15 with default behavior\n$/);
    assert.equal(server.running().length, 1);
  });
});
