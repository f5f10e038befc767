import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { agy, claude, codex, copilot, cursor, custom, gemini, goose, kimi, opencode, qwen, run } from "acp-subagents";
import { agyServer, scriptedAgent } from "acp-subagents/testing";
import { sandbox } from "../support/sandbox.js";

const PROFILE = ".gemini/antigravity-acp";

async function signIn(adapter, files, env = {}) {
  const box = sandbox();
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(box.home, path)), { recursive: true });
    writeFileSync(join(box.home, path), text);
  }
  return adapter.signIn({ cwd: box.cwd, env: { ...box.env, AGY_ACP_FORCE_FILE_STORAGE: "1", ...env } });
}

const selecting = (type, gcp?) => ({ [`${PROFILE}/settings.json`]: JSON.stringify({ auth: { type }, gcp }) });

describe("agy's preflight", () => {
  const gcp = { project: 1234, location: "global" };
  const personal = { [`${PROFILE}/acp_token.json`]: "" };
  const business = { [`${PROFILE}/acp_business_token.json`]: "" };
  const cloud = { GOOGLE_CLOUD_PROJECT: "p", GOOGLE_CLOUD_LOCATION: "l" };

  for (const [title, files, env, state, words] of [
    ["no settings", {}, {}, "signed_out", /antigravity-acp.settings\.json.*subagent login agy/],
    ["a key alone", {}, { GEMINI_API_KEY: "k" }, "signed_out", /GEMINI_API_KEY alone.*"gemini-api-key"/],
    [
      "broken settings",
      { [`${PROFILE}/settings.json`]: '{"auth": {' },
      {},
      "signed_out",
      /Cannot read .*settings\.json/,
    ],
    ["an API key", selecting("gemini-api-key"), { GEMINI_API_KEY: "k" }, "ready", /GEMINI_API_KEY/],
    ["a blank API key", selecting("gemini-api-key"), { GEMINI_API_KEY: " " }, "signed_out", /Set GEMINI_API_KEY/],
    ["a personal token", { ...selecting("oauth-personal"), ...personal }, {}, "ready", /acp_token\.json/],
    ["the other token", { ...selecting("oauth-personal"), ...business }, {}, "signed_out", /acp_token\.json.*login/],
    ["a business token", { ...selecting("oauth-business", gcp), ...business }, {}, "ready", /acp_business_token/],
    ["no business token", selecting("oauth-business", gcp), {}, "signed_out", /acp_business_token\.json/],
    ["business with no gcp", { ...selecting("oauth-business"), ...business }, cloud, "signed_out", /gcp\.project and/],
    ["a platform key", selecting("vertex-ai"), { GOOGLE_API_KEY: "k" }, "ready", /GOOGLE_API_KEY/],
    ["a project in the environment", selecting("agent-platform"), cloud, "unknown", /Default Credentials/],
    ["a project in the settings", selecting("agent-platform", gcp), {}, "unknown", /Default Credentials/],
    ["half a project", selecting("agent-platform", { project: "p" }), {}, "signed_out", /no GOOGLE_CLOUD_LOCATION/],
    ["a method that we do not know", selecting("gateway"), {}, "unknown", /"gateway"/],
  ] as const) {
    test(`${title}: ${state}`, async () => {
      const found = await signIn(agy(), files, env);
      assert.equal(found.state, state);
      assert.match(`${found.detail} ${found.hint}`, words);
    });
  }

  test("settings are Hjson, as people save it, under GEMINI_HOME or the `home` option", async () => {
    const files = {
      "own/antigravity-acp/settings.json": "\uFEFF// mine\r\n{\r\nauth: {\r\ntype: gemini-api-key\r\n},\r\n}\r\n",
    };
    const env = { GEMINI_API_KEY: "k" };
    assert.equal((await signIn(agy(), files, env)).state, "signed_out");
    assert.equal((await signIn(agy(), files, { ...env, GEMINI_HOME: "~/own" })).state, "ready");
    assert.equal((await signIn(agy({ home: "~/own" }), files, { ...env, GEMINI_HOME: "~/other" })).state, "ready");
  });

  test("a token that may be in the macOS Keychain is not refused", async (t) => {
    const { platform } = process;
    Object.defineProperty(process, "platform", { value: "darwin" });
    t.after(() => Object.defineProperty(process, "platform", { value: platform }));
    const files = selecting("oauth-personal");
    assert.equal((await signIn(agy(), files, { AGY_ACP_FORCE_FILE_STORAGE: undefined })).state, "unknown");
    assert.equal((await signIn(agy(), files, { AGY_ACP_FORCE_FILE_STORAGE: "yes" })).state, "signed_out");
  });

  test("a run that is signed out starts nothing", async () => {
    const server = agyServer();
    const { cwd, env } = sandbox();
    const { error } = await run(agy({ binary: server.binary }), { prompt: "x", cwd, env });
    assert.deepEqual([error?.code, server.processes()], ["auth_required", []]);
  });
});

describe("the other vendors", () => {
  for (const [adapter, variable, file] of [
    [claude(), "ANTHROPIC_API_KEY", ".claude/.credentials.json"],
    [gemini(), "GEMINI_API_KEY", ".gemini/oauth_creds.json"],
    [cursor(), "CURSOR_API_KEY", ".config/cursor/auth.json"],
    [copilot(), "GH_TOKEN", undefined],
    [codex(), undefined, ".codex/auth.json"],
  ] as const) {
    test(`${adapter.name} is ready with a key or a stored sign-in, and never refused without`, async () => {
      const nothing = await signIn(adapter, {});
      assert.deepEqual([nothing.state, nothing.hint], ["unknown", adapter.signInHint]);
      if (variable) assert.equal((await signIn(adapter, {}, { [variable]: "k" })).state, "ready");
      if (file) assert.equal((await signIn(adapter, { [file]: "" })).state, "ready");
    });
  }
});

test("each agent inherits its own vendor's keys and no other's", async (t) => {
  const keys = {
    gemini: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    claude: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    codex: ["OPENAI_API_KEY", "CODEX_API_KEY"],
    cursor: ["CURSOR_API_KEY"],
    copilot: ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
    custom: [],
  };
  const plain = ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_MAX_OUTPUT_TOKENS", "GOOGLE_CLOUD_PROJECT"];
  const all = [...Object.values(keys).flat(), "OPENROUTER_API_KEY", ...plain];
  for (const name of all) process.env[name] = "made-up-value";
  t.after(() => all.map((name) => delete process.env[name]));

  for (const create of [gemini, claude, codex, cursor, copilot, custom]) {
    const agent = scriptedAgent();
    const { agent: name } = await run(create({ command: agent.command }), { prompt: "x", cwd: sandbox().cwd });
    const { env } = agent.processes()[0];
    assert.deepEqual(
      all.filter((variable) => env[variable]),
      [...keys[name], ...plain],
    );
  }
});

test("an agent for any model service inherits the key of the service that it is set up for", async (t) => {
  const all = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "KIMI_API_KEY", "GITHUB_TOKEN"];
  for (const name of all) process.env[name] = "made-up-value";
  t.after(() => all.map((name) => delete process.env[name]));
  const ownServer = '"mcp": {"a": {"environment": {"T": "{env:GITHUB_TOKEN}"}}}';

  for (const [create, file, text, expected] of [
    [opencode, ".config/opencode/opencode.json", `{"model": "anthropic/opus", ${ownServer}}`, ["ANTHROPIC_API_KEY"]],
    [opencode, ".config/opencode/opencode.json", "{}", []],
    [goose, ".config/goose/config.yaml", "\ufeffGOOSE_PROVIDER: openrouter\r\n", ["OPENROUTER_API_KEY"]],
    [qwen, ".qwen/settings.json", '{"security": {"auth": {"selectedType": "openai"}}}', ["OPENAI_API_KEY"]],
    [kimi, ".kimi-code/config.toml", "", ["KIMI_API_KEY"]],
  ]) {
    const [agent, { cwd, env, home }] = [scriptedAgent(), sandbox()];
    mkdirSync(dirname(join(home, file)), { recursive: true });
    writeFileSync(join(home, file), text);
    await run(create({ command: agent.command }), { prompt: "x", cwd, env });
    assert.deepEqual(
      all.filter((variable) => agent.processes()[0].env[variable]),
      expected,
    );
  }
});

test("settings that Kimi Code could not read are named, without their contents", async () => {
  const { cwd, env, home } = sandbox();
  mkdirSync(join(home, ".kimi-code"));
  writeFileSync(join(home, ".kimi-code/config.toml"), 'api_key = "private words\n');
  const { error } = await run(kimi({ command: scriptedAgent().command }), { prompt: "x", cwd, env });
  assert.match(error.message, /^Cannot read .*config\.toml/);
  assert.doesNotMatch(JSON.stringify(error), /private words/);
});
