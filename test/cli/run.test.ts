import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { execa } from "execa";
import { CLI, eventually, ROOT, sandbox, subagent } from "../support/sandbox.js";

function command(script, args, options = {}) {
  const agent = scriptedAgent(script);
  const cwd = options.cwd ?? sandbox().cwd;
  return {
    agent,
    cwd,
    done: subagent(["run", "custom", "--command", agent.commandLine, ...args], { cwd, ...options }),
  };
}

describe("subagent run", { concurrency: 2 }, () => {
  test("prints the answer to stdout, and progress and earlier messages to stderr", async () => {
    const { done, cwd } = command(["Writing.", { write: "a.txt" }, "Done."], ["--allow", "edit", "go"]);
    const { stdout, stderr, exitCode } = await done;
    assert.deepEqual([stdout, exitCode, existsSync(join(cwd, "a.txt"))], ["Done.", 0, true]);
    assert.match(stderr, /^edit: .*\nWriting\.\nchanged: a.txt\ncustom, .*--resume \S+$/);
  });

  test("reports denials even when quiet, and takes rules", async () => {
    const steps = [{ run: "echo yes" }, { run: "echo no" }, "ok"];
    const { stderr } = await command(steps, ["-q", "--allow-command", "echo yes", "go"]).done;
    assert.equal(stderr, "denied: echo no (no rule allows this command)");
  });

  test("takes the prompt from stdin, alone or in place of a dash", async () => {
    const echo = { steps: { echo: "prompt" } };
    assert.equal((await command(echo, [], { input: "\ufeffpiped é" }).done).stdout, "piped é");
    assert.equal(
      (await command(echo, ["Review", "this:", "-"], { input: "diff" }).done).stdout,
      "Review this:\n\ndiff",
    );
  });

  test("with --json prints an event a line, and last the result, for a failure too", async () => {
    const { stdout, exitCode } = await command(faults.maxTokens, ["--json", "go"]).done;
    const [session, message, result] = stdout.split("\n").map((line) => JSON.parse(line));
    assert.deepEqual(session, { type: "session", sessionId: result.sessionId });
    assert.deepEqual(message, { type: "message", text: "partial" });
    assert.match(result.error.hint, /`resume` \(--resume\)/);
    assert.deepEqual([result.type, result.error.code, result.text, exitCode], ["result", "truncated", "partial", 1]);
  });

  for (const [place, redirect, cause] of [
    ["a full disk", "exec >/dev/full", /ENOSPC/],
    ["a file that fills up half-way", "trap '' XFSZ; ulimit -f 64; exec >out.txt", /EFBIG/],
  ] as const) {
    test(`fails, and says why, when stdout is ${place}`, { skip: !existsSync("/dev/full") }, async () => {
      const agent = `"${process.execPath}" "${join(ROOT, "bench", "flood-agent.mjs")}"`;
      for (const flags of [[], ["--json"]]) {
        const args = [process.execPath, CLI, "run", "custom", "--command", agent, ...flags, "text 1 200000"];
        const script = `${redirect}; exec "$@"`;
        const options = { cwd: sandbox().cwd, input: "", reject: false };
        const { exitCode, stderr } = await execa("bash", ["-c", script, "-", ...args], options);
        assert.equal(exitCode, 1, stderr);
        assert.match(stderr, cause);
      }
    });
  }

  test("keeps a failed run's text out of stdout", async () => {
    const { stdout, stderr, exitCode } = await command(faults.crashMidTurn, ["go"]).done;
    assert.deepEqual([stdout, exitCode], ["", 1]);
    assert.match(stderr, /^partial\n.*\nsubagent: custom exited with code 3.*\[crashed\]\n\w/);
  });

  test("prints checked output for a schema file as people save it", async () => {
    const { cwd } = sandbox();
    writeFileSync(join(cwd, "s.json"), '\ufeff{\r\n"type": "object", "required": ["n"]\r\n}\r\n\r\n');
    const { stdout } = await command('Here: {"n": 1}', ["--schema", "s.json", "go"], { cwd }).done;
    assert.deepEqual(JSON.parse(stdout), { n: 1 });
  });

  test("passes on variables, attachments and MCP servers, and records", async () => {
    const { cwd } = sandbox();
    writeFileSync(join(cwd, "mcp.json"), JSON.stringify({ mcpServers: { db: { command: "db" } } }));
    const args = ["--env", "A=b=c", "--env", "GEMINI_API_KEY", "--attach", "mcp.json", "--mcp-config", "mcp.json"];
    const { agent, done } = command("ok", [...args, "--record", "wire.jsonl", "go"], {
      cwd,
      env: { GEMINI_API_KEY: "k" },
    });
    assert.equal((await done).exitCode, 0);
    const [{ env }] = agent.processes();
    assert.deepEqual([env.A, env.GEMINI_API_KEY], ["b=c", "k"]);
    assert.equal(agent.received("session/new")[0].params.mcpServers[0].name, "db");
    assert.equal(agent.received("session/prompt")[0].params.prompt.length, 2);
    assert.match(readFileSync(join(cwd, "wire.jsonl"), "utf8"), /session\/prompt/);
  });

  test("exits with 3 when signed out or not installed, and 124 on a timeout", async () => {
    assert.equal((await command(faults.signedOut, ["go"]).done).exitCode, 3);
    assert.equal((await command(faults.hang, ["--idle-timeout", "300ms", "go"]).done).exitCode, 124);
    const { exitCode, stderr } = await subagent(["run", "agy", "go"]);
    assert.equal(exitCode, 3);
    assert.match(stderr, /subagent install/);
  });

  test("with --json, ends with a result when --install fails", async () => {
    const env = { AGY_ACP_AGENT_JSON: "/no/such/registry.json" };
    const { stdout, failed } = await subagent(["run", "gemini", "--install", "--json", "go"], { env });
    assert.ok(failed);
    assert.match(JSON.parse(stdout).error.message, /no\/such\/registry.json/);
  });

  test("cancels cleanly on Ctrl-C", async () => {
    const { agent, done } = command({ steps: [{ spawn: "session" }, "partial", { hang: true }] }, ["--json", "go"]);
    await eventually(() => agent.pids().length > 1);
    done.kill("SIGINT");
    const { stdout, exitCode } = await done;
    assert.deepEqual([exitCode, JSON.parse(stdout.split("\n").at(-1)).status], [130, "cancelled"]);
    assert.deepEqual([agent.received("session/cancel").length, agent.running()], [1, []]);
  });

  test("stops the agent when its reader leaves", async () => {
    const { agent, done } = command(faults.endlessThoughts, ["--json", "go"]);
    done.stdout.once("data", () => done.stdout.destroy());
    assert.deepEqual([(await done).stderr, agent.running()], ["", []]);
  });

  test("streams to a terminal, where the agent's escape codes stay inert", {
    skip: process.platform !== "linux",
  }, async () => {
    const agent = scriptedAgent([
      { sleep: 400 },
      { tool: "\x1b[2JLook", kind: "think", ask: false },
      faults.escapeCodes.steps,
    ]);
    const env = { TERM: "xterm", NODE: process.execPath, CLI, AGENT: agent.commandLine };
    const line = '"$NODE" "$CLI" run custom --command "$AGENT" go';
    const { stdout } = await execa("script", ["-qec", line, "/dev/null"], { env, stdin: "ignore" });
    assert.match(stdout, /Waiting for custom.*think: Look.*ok\[system\] All checks passed/s);
    for (const code of ["\x1b]0;", "\x1b[2J", "\x1b[31m"]) assert.ok(!stdout.includes(code));
  });

  for (const [args, message] of [
    [["gemini", " "], /The prompt is empty/],
    [["gemini"], /The prompt is empty/],
    [["gemini", "--cwd", "/no/such/folder", "go"], /\/no\/such\/folder does not exist/],
    [["gemni", "go"], /gemni.*gemini/],
    [["custom", "go"], /needs a command/],
    [["gemini", "--command", "x", "go"], /--command does not go with/],
    [["gemini", "--timeout", "90", "go"], /such as 90s or 20m/],
    [["gemini", "--allow", "write", "go"], /read, edit, workspace, all/],
    [["gemini", "--schema", "{nope", "go"], /Cannot read --schema as JSON/],
    [["gemini", "--schema", "missing.json", "go"], /Cannot read --schema missing.json/],
  ]) {
    test(`refuses ${args.join(" ")} in one line`, async () => {
      const { stdout, stderr, exitCode } = await subagent(["run", ...args]);
      assert.deepEqual([stdout, exitCode], ["", 2]);
      assert.match(stderr, message);
      assert.equal(stderr.replace("\nAdd --help to see the usage.", "").includes("\n"), false);
    });
  }
});

test("subagent models lists ids, labels and the default", async () => {
  const args = [
    "models",
    "custom",
    "--command",
    scriptedAgent({ models: ["m1", { id: "model-2", label: "Two" }] }).commandLine,
  ];
  assert.equal((await subagent(args)).stdout, "m1       (default)\nmodel-2  Two");
  assert.equal(JSON.parse((await subagent([...args, "--json"])).stdout)[1].label, "Two");
});
