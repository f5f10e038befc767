import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, it } from "node:test";
import { agyCli, createPool, listModels, run } from "acp-subagents";
import { type AgyCliScript, agyCommand } from "acp-subagents/testing";
import * as fc from "fast-check";
import { extraArgs } from "../../src/adapters/agy-cli/extra-args.js";
import { probe } from "../../src/adapters/agy-cli/probe.js";
import { sandbox, subagent } from "../support/sandbox.js";

function setUp(script: AgyCliScript, env = {}) {
  const box = sandbox();
  const agy = agyCommand(script);
  const where = { cwd: box.cwd, env: { ...box.env, AGY_BIN: agy.binary, ...env } };
  return { ...box, agy, where, ask: (request = {}) => run("agy-cli", { prompt: "go", ...where, ...request }) };
}

describe("the agy-cli agent", { concurrency: 2 }, () => {
  for (const [version, route] of [
    ["1.1.18", "--input-format"],
    ["1.3.3", "--input-format"],
    ["1.5.2", "--input-format"],
    ["1.5.8", "--input-format"],
    ["1.5.9", "acp"],
  ]) {
    it(`${version}: holds edits and commands to \`allow\`, whatever AGY_EXTRA_ARGS says`, async () => {
      const steps = [{ write: "a.txt", content: "new" }, { run: "touch b" }, { run: "touch c" }, "Done."];
      const { agy, ask, cwd } = setUp(
        { version, steps },
        { AGY_EXTRA_ARGS: "-dangerously-skip-permissions=true --mode auto --sandbox" },
      );
      const denied = await ask();
      assert.deepEqual(
        [denied.status, denied.answer, denied.denials.length, readdirSync(cwd)],
        ["success", "Done.", 3, []],
      );

      const granted = await ask({ allow: { level: "edit", commands: ["touch b"] } });
      assert.deepEqual([granted.status, granted.changedFiles], ["success", [join(cwd, "a.txt")]]);
      assert.deepEqual([readFileSync(join(cwd, "a.txt"), "utf8"), readdirSync(cwd)], ["new", ["a.txt", "b"]]);
      assert.deepEqual(
        granted.denials.map(({ command }) => command),
        ["touch c"],
      );

      const started = agy.processes().findLast(({ argv }) => argv.includes(route));
      assert.deepEqual(
        [started?.cwd, started?.argv.includes("--sandbox"), started?.argv.includes("auto")],
        [cwd, true, false],
      );
      assert.equal(agy.processes().filter(({ argv }) => argv[0] === "--version").length, 1);
      assert.deepEqual(agy.running(), []);
    });
  }

  for (const version of ["1.3.3", "1.5.14"]) {
    it(`${version}: lists models, takes an alias, resumes, and explains a quota and a sign-out`, async () => {
      const quota = { fail: "Individual quota reached. Resets in 56m33s." };
      const { ask, where } = setUp({
        version,
        when: { spend: quota, warn: "⚠ Mind the gap." },
        steps: [{ echo: "model" }, ":", { echo: "history" }],
      });
      assert.match(JSON.stringify(await listModels("agy-cli", where)), /Gemini 3\.1 Pro/);
      const first = await ask({ prompt: "one", model: "pro" });
      assert.equal(first.text, version === "1.3.3" ? "gemini-3.1-pro-high:" : "gemini-3.1-pro:");
      assert.match((await ask({ resume: first.sessionId })).text, /:one$/);
      assert.equal((await ask({ resume: "no-such-id" })).error?.code, "resume_failed");

      const { error } = await ask({ prompt: "spend" });
      assert.deepEqual([error?.code, typeof error?.resetAt], ["quota", "string"]);
      assert.equal((await ask({ prompt: "warn" })).status, "success");
      const signedOut = await setUp({ version, signedOut: true }).ask();
      assert.equal(signedOut.error?.code, "auth_required");
      assert.match(signedOut.error.hint, /GEMINI_API_KEY/);
    });
  }

  it("sets an effort with no model, and grants an MCP tool only by its real name", async () => {
    const args = { ServerName: "db", ToolName: "query" };
    const { agy, ask } = setUp({ steps: [{ call: "call_mcp_tool", args }, { call: "run_workflow", args }, "ok"] });
    const result = await ask({ effort: "low", allow: { mcpTools: ["db/query"] } });
    assert.deepEqual(
      result.denials.map(({ title }) => title),
      ["run_workflow"],
    );
    assert.match(agy.processes().at(-1)?.argv.join(" ") ?? "", /--effort low/);
  });

  it("uses the bridge on 1.5 when told to, and names the file when a tool gets past the hook", async () => {
    const { agy, where, cwd } = setUp({
      version: "1.5.14",
      quirks: ["hooks-never-run"],
      steps: [{ write: "x.txt" }, { hang: true }],
    });
    const result = await run(agyCli({ bridge: true }), { prompt: "go", ...where, sandbox: false });
    assert.deepEqual([result.error?.code, result.changedFiles], ["policy_violation", [join(cwd, "x.txt")]]);
    rmSync(join(cwd, "x.txt"));
    const walled = await run(agyCli({ bridge: true }), { prompt: "go", ...where });
    assert.deepEqual([walled.error?.code, existsSync(join(cwd, "x.txt"))], ["policy_violation", false]);
    assert.deepEqual(agy.running(), []);
  });

  it("runs in a pool", async () => {
    const { agy, where } = setUp({ steps: { echo: "prompt" } });
    const pool = createPool({ concurrency: 2 });
    await pool.warm("agy-cli", where);
    const results = await Promise.all(["a", "b"].map((prompt) => pool.run("agy-cli", { prompt, ...where })));
    await pool.close();
    assert.deepEqual([results.map(({ text }) => text), agy.running()], [["a", "b"], []]);
  });

  it("finds the program by option, then AGY_BIN, then PATH, and starts nothing to do so", async () => {
    const [named, variable, onPath] = [agyCommand(), agyCommand(), agyCommand()];
    const { cwd } = sandbox();
    const env = { PATH: dirname(onPath.binary), AGY_BIN: variable.binary };
    const found = async (options, env) => (await agyCli(options).locate({ cwd, env })).command;
    assert.deepEqual(await found({ binary: named.binary }, env), [named.binary]);
    assert.deepEqual(await found({}, env), [variable.binary]);
    assert.deepEqual(await found({}, { ...env, AGY_BIN: "" }), [onPath.binary]);
    await assert.rejects(found({}, { ...env, AGY_BIN: "/no/agy" }), { code: "not_installed", message: /AGY_BIN/ });
    await assert.rejects(found({}, { PATH: cwd }), { code: "not_installed", hint: /AGY_BIN/ });
    assert.deepEqual(
      [named, variable, onPath].flatMap((agy) => agy.processes()),
      [],
    );
  });

  it("is offered, and never switched to, when the server is missing", async () => {
    const { agy, cwd, env } = setUp({});
    const PATH = `${dirname(agy.binary)}${delimiter}${cwd}`;
    const { error } = await run("agy", { prompt: "go", cwd, env: { ...env, PATH } });
    assert.equal(error?.code, "not_installed");
    assert.match(error.hint, /agy-cli/);
    assert.deepEqual(agy.processes(), []);
  });

  it("is known to doctor", async () => {
    const { agy, home, where } = setUp({}, { GEMINI_API_KEY: "fake-key" });
    mkdirSync(join(home, ".gemini/antigravity-cli"), { recursive: true });
    writeFileSync(join(home, ".gemini/antigravity-cli/settings.json"), '\ufeff{\r\n"modelProvider": "gemini"}');
    const { exitCode, stdout } = await subagent(["doctor", "agy-cli"], where);
    assert.equal(exitCode, 0);
    assert.match(stdout, /agy-cli +ready .*AGY_BIN/);
    assert.deepEqual(agy.processes(), []);
  });

  it("refuses an old agy, another program of that name, and flags that are not the user's to give", async () => {
    const old = await setUp({ version: "1.1.14" }).ask();
    assert.deepEqual([old.error?.code, old.error?.hint], ["not_installed", "Run `agy update`."]);

    const { root, ask, where } = setUp({});
    const editor = join(root, "agy");
    writeFileSync(
      editor,
      `#!/bin/sh\ncat\nprintf '1.104.0\\n${"a".repeat(40)}\\nx64\\n'\n[ "$1" = --version ] || touch "$0.ran"\n`,
      { mode: 0o755 },
    );
    assert.match(
      (await ask({ env: { ...where.env, AGY_BIN: editor } })).error?.message ?? "",
      /not a working Antigravity CLI/,
    );
    assert.ok(!existsSync(`${editor}.ran`));

    for (const [version, AGY_EXTRA_ARGS] of [
      ["1.3.3", "-c"],
      ["1.3.3", "--bogus"],
      ["1.5.14", "--settings {}"],
    ]) {
      const { error } = await setUp({ version }, { AGY_EXTRA_ARGS }).ask();
      assert.equal(error?.code, "invalid_request");
      assert.match(error.hint, /AGY_EXTRA_ARGS/);
    }
  });

  it("stops a probe that hangs, at a cancel or at its deadline", async () => {
    const { root, ask, where } = setUp({});
    writeFileSync(join(root, "agy"), "#!/bin/sh\nsleep 600\n", { mode: 0o755 });
    const result = await ask({ env: { ...where.env, AGY_BIN: join(root, "agy") }, signal: AbortSignal.timeout(300) });
    assert.equal(result.status, "cancelled");
    const probing = probe([join(root, "agy")], { cwd: root, env: process.env }, 100, new AbortController().signal);
    await assert.rejects(probing, { code: "timeout" });
  });

  it("lets no spelling of a widening flag through", async () => {
    const name = fc.constantFrom("dangerously-skip-permissions", "mode", "add-dir", "sandbox", "agent");
    const flag = fc
      .tuple(fc.constantFrom("-", "--"), name, fc.constantFrom("", "=true", " auto"))
      .map((parts) => parts.join(""));
    const property = fc.property(fc.array(flag), fc.constantFrom("native", "bridge"), async (flags, route) => {
      const kept = await extraArgs({ AGY_EXTRA_ARGS: flags.join(" ") }, route);
      const harmless = flags.filter((one) => /sandbox|agent/.test(one)).map((one) => one.split(" ")[0]);
      assert.deepEqual(
        kept.filter((arg) => arg.startsWith("-")),
        harmless,
      );
    });
    await fc.assert(property, { seed: 6 });
  });
});
