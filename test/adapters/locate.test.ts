import assert from "node:assert/strict";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, test } from "node:test";
import {
  agentNames,
  agy,
  claude,
  cline,
  codex,
  copilot,
  cursor,
  custom,
  gemini,
  goose,
  kimi,
  opencode,
  qwen,
  run,
  start,
} from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { sandbox } from "../support/sandbox.js";

const UID = process.platform === "linux" ? ["--uid="] : [];

function program(...parts) {
  const path = join(...parts);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, "#!/bin/sh\n", { mode: 0o755 });
  return path;
}

/** A machine with nothing on PATH but `bin`. */
function machine() {
  const box = sandbox();
  const bin = join(box.root, "bin");
  const locate = async (adapter, env = {}) => adapter.locate({ cwd: box.cwd, env: { ...box.env, PATH: bin, ...env } });
  return { ...box, bin, installs: join(box.home, ".pi-go", "acp"), locate };
}

describe("finding a program", () => {
  test("the option beats the variable, which beats the install folder, which beats PATH", async () => {
    const { root, bin, installs, locate } = machine();
    const onPath = program(bin, "agy_acp_server.par");
    assert.deepEqual((await locate(agy())).command, [onPath, ...UID]);
    const unpacked = program(installs, "agy", "agy_acp_server.par");
    assert.deepEqual((await locate(agy(), { PI_ACP_AGY_CMD: " " })).command, [unpacked, ...UID]);
    const env = { PI_ACP_AGY_CMD: program(root, "override") };
    const { command, source } = await locate(agy(), env);
    assert.deepEqual([command, source], [[env.PI_ACP_AGY_CMD, ...UID], "PI_ACP_AGY_CMD"]);
    const binary = program(root, "explicit");
    assert.deepEqual((await locate(agy({ binary }), env)).command, [binary, ...UID]);
  });

  for (const [adapter, file, args] of [
    [claude(), "claude-agent-acp", []],
    [gemini(), "gemini", ["--acp"]],
    [cursor(), "cursor-agent", ["acp"]],
    [opencode(), "opencode", ["acp"]],
    [qwen(), "qwen", ["--acp"]],
    [goose(), "goose", ["acp"]],
    [cline(), "cline", ["--acp"]],
    [kimi(), "kimi", ["acp"]],
    [copilot(), "copilot", ["--acp", "--stdio"]],
    [codex(), "codex-acp", []],
  ] as const) {
    test(`${adapter.name} is found as ${file}, and has its own variable`, async () => {
      const { root, bin, locate } = machine();
      await assert.rejects(locate(adapter), { code: "not_installed", hint: new RegExp(`install ${adapter.name}`) });
      const path = program(bin, file);
      assert.deepEqual((await locate(adapter)).command, [path, ...args]);
      const other = program(root, "other");
      const env = { [`PI_ACP_${adapter.name.toUpperCase()}_CMD`]: other };
      assert.deepEqual((await locate(adapter, env)).command, [other, ...args]);
    });
  }

  test("a program named agent is taken for Cursor's only if it leads there", async () => {
    const { root, bin, locate } = machine();
    program(bin, "agent");
    await assert.rejects(locate(cursor()), { code: "not_installed" });
    rmSync(join(bin, "agent"));
    symlinkSync(program(root, "versions", "1", "cursor-agent"), join(bin, "agent"));
    assert.deepEqual((await locate(cursor())).command, [join(bin, "agent"), "acp"]);
  });

  test("a lone program keeps its spaces and gets the usual arguments; given arguments replace them", async () => {
    const { root, home, locate } = machine();
    const path = program(root, "Program Files", "O'Neil", "gemini");
    const commandOf = async (line) => (await locate(gemini(), { PI_ACP_GEMINI_CMD: line })).command;
    assert.deepEqual(await commandOf(`${path}\r\n`), [path, "--acp"]);
    assert.deepEqual(await commandOf(`"${path}"`), [path, "--acp"]);
    assert.deepEqual(await commandOf(relative(process.cwd(), path)), [path, "--acp"]);
    assert.deepEqual(await commandOf(`"${path}" -c 'a b' C:\\dir\\ $HOME`), [path, "-c", "a b", "C:\\dir\\", "$HOME"]);
    const inHome = program(home, "gemini");
    assert.deepEqual(await commandOf("~/gemini x"), [inHome, "x"]);
    await assert.rejects(commandOf(`${path} --acp`), { code: "not_installed", hint: /put the path in quotes/ });
  });

  test("quoted arguments come back whole", async () => {
    const { root, locate } = machine();
    const path = program(root, "my agent");
    const word = fc.string({ unit: fc.constantFrom(..."ab \\$'*;é\t-=") });
    const property = fc.property(fc.array(word, { minLength: 1 }), async (args) => {
      const command = [path, ...args].map((arg) => `"${arg}"`).join(" ");
      assert.deepEqual((await locate(custom({ command }))).command, [path, ...args]);
    });
    await fc.assert(property, { seed: 1 });
  });

  test("an override that names no executable is an error, though the agent is on PATH", async () => {
    const { root, bin, locate } = machine();
    program(bin, "gemini");
    writeFileSync(join(root, "plain"), "");
    for (const line of [join(root, "missing"), join(root, "plain"), root, "no-such-name --acp", '""']) {
      await assert.rejects(locate(gemini(), { PI_ACP_GEMINI_CMD: line }), {
        code: "not_installed",
        message: /^PI_ACP_GEMINI_CMD is /,
      });
    }
  });
});

describe("agy", () => {
  test("the harness is found beside the real file, not beside a link to it", async () => {
    const { root, bin, locate } = machine();
    const harness = program(root, "real", "localharness_external");
    mkdirSync(bin);
    symlinkSync(program(root, "real", "agy_acp_server.par"), join(bin, "agy_acp_server"));
    assert.equal((await locate(agy())).env.ANTIGRAVITY_HARNESS_PATH, harness);

    const own = { ANTIGRAVITY_HARNESS_PATH: program(root, "own") };
    assert.equal((await locate(agy(), own)).env.ANTIGRAVITY_HARNESS_PATH, own.ANTIGRAVITY_HARNESS_PATH);
    await assert.rejects(locate(agy(), { ANTIGRAVITY_HARNESS_PATH: join(root, "gone") }), /ANTIGRAVITY_HARNESS_PATH/);
  });

  test("with only the CLI on PATH, the hint names agy-cli and nothing is switched", async () => {
    const { bin, locate } = machine();
    await assert.rejects(locate(agy()), (error: any) => !error.hint.includes("agy-cli"));
    program(bin, "agy");
    await assert.rejects(locate(agy()), { code: "not_installed", hint: /subagent install agy.*`agy-cli`/ });
  });
});

describe("naming an agent", () => {
  test("a registry id means its built-in agent", async () => {
    const { cwd, env } = sandbox();
    const PI_ACP_CLAUDE_CMD = scriptedAgent("hi").commandLine;
    const result = await run("claude-acp", { prompt: "x", cwd, env: { ...env, PI_ACP_CLAUDE_CMD } });
    assert.deepEqual([result.agent, result.answer], ["claude", "hi"]);
  });

  test("an installed id starts as its record says, and is offered among the choices", async () => {
    const { cwd, env, installs } = machine();
    const agent = scriptedAgent("hi");
    const record = { format: 1, id: "other", version: "1", program: "start", args: ["acp"], env: { MARK: "1" } };
    mkdirSync(join(installs, "other"), { recursive: true });
    writeFileSync(join(installs, "other", ".subagent-install.json"), JSON.stringify(record));
    const request = { prompt: "x", cwd, env };
    assert.match(String((await run("other", request)).error?.hint), /subagent install other --force/);

    agent.writeExecutable(join(installs, "other", "start"));
    assert.equal((await run("other", request)).answer, "hi");
    assert.deepEqual([agent.processes()[0].argv, agent.processes()[0].env.MARK], [["acp"], "1"]);
    assert.throws(() => start("../acp/other", request), {
      code: "invalid_request",
      message: `Unknown agent "../acp/other". Choose from: ${agentNames.join(", ")}, other, custom.`,
    });
  });

  test("what is no agent is refused before anything starts", () => {
    for (const ref of ["", "constructor", undefined, null, 7, {}, agy]) {
      assert.throws(() => start(ref as any, { prompt: "x" }), { code: "invalid_request", message: /Choose from: agy/ });
    }
    assert.throws(() => start("custom", { prompt: "x" }), /needs a command/);
    for (const options of [undefined, {}, { command: " " }, { command: [] }, { command: ["node", 1] }]) {
      assert.throws(() => custom(options as any), /needs a command/);
    }
  });
});
