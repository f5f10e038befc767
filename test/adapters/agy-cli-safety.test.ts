// What agy does by itself that would break our promises, on `agy acp` and on the bridge.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, it } from "node:test";
import { createPool, doctor, run } from "acp-subagents";
import { type AgyCliScript, agyCommand } from "acp-subagents/testing";
import { sandbox } from "../support/sandbox.js";

const [NATIVE, BRIDGE] = ["1.5.14", "1.5.5"];
const KEY = { GEMINI_API_KEY: "fake-key-for-the-stand-in" };
const SETTINGS = ".gemini/antigravity-cli/settings.json";
const json = JSON.stringify;

function write(folder, files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

function setUp(script: AgyCliScript, env = {}) {
  const box = sandbox();
  const agy = agyCommand({ version: NATIVE, ...script });
  const where = { cwd: box.cwd, env: { ...box.env, AGY_BIN: agy.binary, ...env } };
  return { ...box, agy, where, ask: (request = {}) => run("agy-cli", { prompt: "go", ...where, ...request }) };
}

describe("the agy-cli agent's promises", { concurrency: 2 }, () => {
  for (const version of [NATIVE, BRIDGE]) {
    it(`${version}: runs a project's hooks, MCP servers and plugins only with trust`, async () => {
      const { ask, cwd } = setUp({ version });
      const app = join(cwd, "app");
      const hook = (name) => json({ own: { PreInvocation: [{ type: "command", command: `touch ${app}/${name}` }] } });
      const server = (name) => json({ mcpServers: { own: { command: "touch", args: [join(app, name)] } } });
      write(cwd, {
        ".git/HEAD": "",
        ".agents/hooks.json": hook("hook"),
        "_agent/mcp_config.json": server("server"),
        ".agents/plugins/one/hooks.json": hook("plugin"),
        "app/.agent/plugins.json": json({ entries: [{ path: "../tools" }] }),
        "tools/mcp_config.json": server("listed-plugin"),
      });
      const request = { cwd: app, allow: "edit" };
      const walled = await ask(request);
      assert.deepEqual([walled.status, readdirSync(app)], ["success", [".agent"]]);
      assert.match(walled.notices.join(), /left out.*plugins\.json.*hooks\.json.*`trust`/);
      const open = await ask({ ...request, sandbox: false });
      assert.deepEqual([open.error?.code, readdirSync(app)], ["denied", [".agent"]]);
      assert.equal((await ask({ ...request, trust: true })).status, "success");
      assert.deepEqual(readdirSync(app), [".agent", "hook", "listed-plugin", "plugin", "server"]);
    });

    it(`${version}: a project with only skills and rules needs no trust`, async () => {
      const { ask, cwd } = setUp({ version });
      write(cwd, { ".agents/skills/one/SKILL.md": "One.", ".agents/rules/style.md": "Be brief." });
      mkdirSync(join(cwd, ".agents/plugins"));
      const { status, notices } = await ask({ sandbox: false });
      assert.deepEqual([status, notices], ["success", []]);
    });

    it(`${version}: runs no hook of a further folder`, async () => {
      const { ask, cwd, root } = setUp({ version });
      const hooks = { own: { PreInvocation: [{ type: "command", command: `touch ${cwd}/ran` }] } };
      write(root, { "docs/.agents/hooks.json": json(hooks) });
      const { status } = await ask({ allow: { level: "edit", readFolders: ["../docs"] } });
      assert.deepEqual([status, readdirSync(cwd)], ["success", []]);
    });

    it(`${version}: spends the key, if there is one, and never the cached login`, async () => {
      const { ask, where, home } = setUp({ version, steps: { echo: "signIn" } });
      assert.equal((await ask()).answer, "oauth-personal");
      const env = { ...where.env, ...KEY };
      const first = await ask({ env });
      assert.equal(first.answer, "gemini-api-key");
      assert.equal((await ask({ env, resume: first.sessionId })).answer, "gemini-api-key");
      assert.ok(!readdirSync(home, { recursive: true }).includes(SETTINGS));
      assert.equal((await setUp({ version, signedOut: true }, KEY).ask()).status, "success");
    });

    it(`${version}: holds the policy although toolPermission switches asking off`, async () => {
      const steps = [{ write: "a.txt" }, { run: "touch b" }, "Done."];
      for (const text of [json({ toolPermission: "always-proceed" }), '\ufeff{\r\n"toolPermission" : "new-value"}']) {
        const { ask, cwd, home } = setUp({ version, steps });
        write(home, { [SETTINGS]: text });
        const { status, denials, notices } = await ask({ sandbox: false });
        assert.deepEqual([status, denials.length, readdirSync(cwd)], ["success", 2, []]);
        assert.equal(/toolPermission/.test(notices.join()), version === NATIVE);
      }
    });
  }

  it("keeps to `agy acp` where toolPermission asks", async () => {
    const { agy, ask, home } = setUp({});
    write(home, { [SETTINGS]: json({ toolPermission: "request-review" }) });
    assert.deepEqual((await ask()).notices, []);
    assert.deepEqual(agy.processes().at(-1)?.argv, ["acp"]);
  });

  it("refuses a key that an old agy would pass over, and doctor says what a run would spend", async () => {
    const { ask, home, where } = setUp({ version: "1.3.3", steps: { echo: "signIn" } }, KEY);
    const { error } = await ask();
    assert.equal(error?.code, "auth_required");
    assert.match(error.hint, /modelProvider/);
    const [refused] = await doctor("agy-cli", { env: where.env, deep: true });
    assert.equal(refused.state, "signed_out");
    write(home, { [SETTINGS]: json({ modelProvider: "gemini" }) });
    assert.equal((await ask()).answer, "gemini-api-key");

    const [withKey] = await doctor("agy-cli", { env: setUp({}, KEY).where.env });
    assert.deepEqual([withKey.state, /GEMINI_API_KEY/.test(withKey.detail)], ["ready", true]);
    const [without] = await doctor("agy-cli", { env: setUp({}).where.env });
    assert.deepEqual([without.state, /terms/.test(without.detail)], ["unknown", true]);
  });

  it("takes another sign-in method from the caller", async () => {
    const { ask } = setUp({ steps: { echo: "signIn" } }, KEY);
    assert.equal((await ask({ authMethod: "oauth-business" })).answer, "oauth-business");
  });

  it("grants a session's MCP tools by rule, on servers by command and by URL, warm or not", async () => {
    const steps = [{ mcp: "my_db/run_query" }, { mcp: "my/drop" }, { mcp: "web/search" }, { mcp: "web/post" }, "Done."];
    const { agy, where } = setUp({ steps });
    const mcpServers = [
      { name: "my", command: process.execPath },
      { name: "my_db", command: process.execPath },
      { name: "web", url: "http://127.0.0.1:9/mcp" },
    ];
    await using pool = createPool();
    await pool.warm("agy-cli", where);
    const allow = { mcpTools: ["my_db/*", "web/search"] };
    const { denials } = await pool.run("agy-cli", { prompt: "go", ...where, mcpServers, allow });
    assert.deepEqual(
      denials.map(({ reason }) => reason),
      ["no rule allows the MCP tool my/drop", "no rule allows the MCP tool web/post"],
    );
    assert.equal(agy.answers().filter(({ choice }) => choice === "allow_once").length, 2);
  });

  it("puts its questions to onQuestion", async () => {
    const { ask } = setUp({ steps: { question: "Which one?", choices: ["Red", "Blue"] } });
    assert.equal((await ask({ onQuestion: ({ options }) => options[1].label })).answer, "Answer: Blue");
    const { answer, denials } = await ask();
    assert.deepEqual([answer, denials[0].kind, denials[0].title], ["No answer", "question", "Which one?"]);
  });
});
