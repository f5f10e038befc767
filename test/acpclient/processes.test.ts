import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { custom, openSession, run } from "acp-subagents";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { execa } from "execa";
import { Census, census } from "../../src/acpclient/process/census.js";
import { processTable, tableFromProgram } from "../../src/acpclient/process/table.js";
import { ProcessTree } from "../../src/acpclient/process/tree.js";
import { host } from "../support/host.js";
import { eventually, isAlive, sandbox } from "../support/sandbox.js";
import { play } from "../support/turns.js";

describe("nothing outlives its run", { concurrency: 2 }, () => {
  const stubborn = [
    "ignoresEof",
    "ignoresTerm",
    "underWrapper",
    "leavesChild",
    "childInOwnGroup",
    "childInOwnSession",
    "childWithoutEnv",
    "leavesDaemon",
    "grandchildHoldsPipes",
    "tempLitter",
    "answerAndExit",
  ];
  for (const name of stubborn) {
    test(name, async () => {
      const { agent, result } = await play(faults[name], { shutdownTimeoutMs: 600 });
      assert.deepEqual([result.status, result.text], ["success", "ok"]);
      assert.deepEqual(agent.running(), []);
      assert.equal(existsSync(agent.processes()[0].env.TMPDIR), false);
    });
  }

  test("stdin closes first, then TERM, then KILL", async () => {
    const { agent } = await play(faults.ignoresTerm);
    assert.deepEqual(agent.processes()[0].signals, ["eof", "SIGTERM"]);
    assert.deepEqual(agent.running(), []);
  });

  for (const ignore of [["eof", "term"], []]) {
    test(`a host killed with SIGKILL leaves nothing (the agent ignores: ${ignore.join(", ") || "nothing"})`, async () => {
      const { env, tmp, cwd } = sandbox();
      const children = [
        { spawn: "group", ignoreTerm: true },
        { spawn: "session", ignoreTerm: true, orphan: true },
      ];
      const agent = scriptedAgent({ ignore, steps: [{ litter: true }, ...children, "ready", { hang: true }] });
      const code = `for await (const event of start(agent, { prompt: "go", cwd: ${JSON.stringify(cwd)} }).events)
        if (event.type === "message") process.kill(process.pid, "SIGKILL");`;
      assert.equal((await host(agent, code, { env })).signal, "SIGKILL");
      assert.ok(agent.pids().length >= 3);
      await eventually(() => agent.running().length === 0 && readdirSync(tmp).length === 0);
    });
  }

  test("a daemon with no variables, session or parent to know it by", {
    skip: !existsSync("/usr/bin/prlimit"),
  }, async () => {
    const { agent } = await play([{ spawn: "session", orphan: true, clearEnv: true }, { exit: "SIGKILL" }]);
    assert.ok(agent.pids().length > 1);
    assert.deepEqual(agent.running(), []);
  });

  test("each process has a temp folder of its own", async () => {
    const agent = scriptedAgent();
    await Promise.all([run(agent, { prompt: "a" }), run(agent, { prompt: "b" })]);
    const folders = agent.processes().map(({ env }) => env.TMPDIR);
    assert.equal(new Set([...folders, process.env.TMPDIR]).size, 3);
  });
});

describe("a crash", () => {
  test("at the start gives the exit status and stderr", async () => {
    const { result } = await play(faults.crashAtStart);
    assert.equal(result.error.code, "crashed");
    assert.match(result.error.message, /exited with code 3.*fatal: cannot start/);
    assert.equal(result.stderr, "fatal: cannot start\n");
  });

  for (const [name, how] of [
    ["crashMidTurn", /exited with code 3.*out of luck/],
    ["killedMidTurn", /killed by SIGKILL/],
    ["crashHoldingPipes", /exited with code 3/],
  ]) {
    test(`${name} keeps the text and the session id`, async () => {
      const { agent, result } = await play(faults[name]);
      assert.deepEqual([result.error.code, result.text, result.error.retryable], ["crashed", "partial", true]);
      assert.match(result.error.message, how);
      assert.ok(result.sessionId);
      assert.deepEqual(agent.running(), []);
    });
  }

  test("fails the session's later turns at once", async () => {
    const session = await openSession(scriptedAgent(faults.crashMidTurn));
    const results = await Promise.all([session.run({ prompt: "a" }), session.run({ prompt: "b" })]);
    assert.deepEqual(
      results.map(({ error }) => error.code),
      ["crashed", "crashed"],
    );
    await session.close();
  });

  test("is how a program that closes its stdout and stays is reported", async () => {
    const result = await run(custom({ command: ["sh", "-c", "exec >&-; sleep 600"] }), {
      prompt: "go",
      sandbox: false,
    });
    assert.match(result.error.message, /closed its output/);
  });
});

describe("starting", () => {
  test("a path with spaces keeps its arguments whole", async () => {
    const agent = scriptedAgent();
    const folder = join(sandbox().root, "my tools");
    mkdirSync(folder);
    const args = ["two words", "back\\slash", "$(true)"];
    const result = await run(custom({ command: [agent.writeExecutable(join(folder, "an agent")), ...args] }), {
      prompt: "go",
    });
    assert.equal(result.status, "success");
    assert.deepEqual(agent.processes()[0].argv.slice(-3), args);
  });

  test("a file that cannot be run is not_installed, and leaves no temp folder", async () => {
    const program = join(sandbox().root, "agent");
    writeFileSync(program, "text");
    const result = await run(
      { name: "plain", locate: () => ({ command: [program], source: "test" }) },
      { prompt: "go" },
    );
    assert.equal(result.error.code, "not_installed");
    assert.deepEqual(
      readdirSync(process.env.TMPDIR).filter((name) => /^acp-\w+$/.test(name)),
      [],
    );
  });

  test("the depth is passed down, and limited", async () => {
    const { agent } = await play("ok", { env: { ACP_SUBAGENTS_DEPTH: "2" } });
    assert.equal(agent.processes()[0].env.ACP_SUBAGENTS_DEPTH, "3");
    const deep = await play("ok", { env: { ACP_SUBAGENTS_DEPTH: "3" } });
    assert.equal(deep.result.error.code, "depth_limit");
    assert.deepEqual(deep.agent.processes(), []);
    const raised = await play("ok", { env: { ACP_SUBAGENTS_DEPTH: "3", ACP_SUBAGENTS_MAX_DEPTH: "4" } });
    assert.equal(raised.result.status, "success");
  });
});

describe("the host", () => {
  test("exits by itself with a session left open, which is then cleaned up", async () => {
    const { env, tmp } = sandbox();
    const agent = scriptedAgent(faults.ignoresEof);
    const code = 'console.log((await (await openSession(agent)).run({ prompt: "go" })).text);';
    const { stdout, exitCode } = await host(agent, code, { env });
    assert.deepEqual([stdout, exitCode], ["ok", 0]);
    await eventually(() => agent.running().length === 0 && readdirSync(tmp).length === 0);
  });

  test("has nothing printed to its console, with many runs on one signal", async () => {
    const steps = [faults.banners, faults.unknownUpdates, faults.nulls, faults.unknownRequest].flatMap(
      (fault) => fault.steps,
    );
    const code = `const { signal } = new AbortController();
      const results = await Promise.all(Array.from({ length: 12 }, () => run(agent, { prompt: "go", signal })));
      process.exitCode = results.every((result) => result.status === "success") ? 0 : 1;`;
    const { stdout, stderr, exitCode } = await host(scriptedAgent(steps), code);
    assert.deepEqual({ stdout, stderr, exitCode }, { stdout: "", stderr: "", exitCode: 0 });
  });

  test("survives an adapter that throws", async () => {
    const fail = () => assert.fail("a bug in the adapter");
    for (const hook of ["isNotice", "failureInText", "failureInLog", "amendTool", "toolFacts", "sessionMeta"]) {
      const agent = scriptedAgent([{ stderr: "log" }, { write: "a.txt" }, "ok"]);
      const result = await run({ ...agent, [hook]: fail }, { prompt: "go", cwd: sandbox().cwd, allow: "edit" });
      assert.match(result.error?.message ?? hook, /a bug in the adapter/);
    }
  });
});

describe("a process tree", () => {
  test("never signals a process that has only a member's id", async () => {
    const bystander = spawn("sleep", ["600"], { detached: true });
    const earlier = processTable.startOf(bystander.pid) - processTable.tolerance - 1;
    await census.terminate(new ProcessTree("NO_SUCH_MARK", `${bystander.pid}:${earlier}`), 0);
    assert.ok(await isAlive(bystander.pid));
    await census.terminate(ProcessTree.of("NO_SUCH_MARK", bystander.pid), 0);
    assert.ok(!(await isAlive(bystander.pid)));
  });

  test("is whole after it is handed to the watchdog, in whatever order the system lists it", async () => {
    const rows = [
      { pid: 1000, parent: 999, group: 1000, started: 20, carries: () => false },
      { pid: 999, parent: 1, group: 999, started: 10, carries: () => false },
    ];
    const table = { list: async () => rows, startOf: () => 10, tolerance: 0 };
    const tree = ProcessTree.of("NO_SUCH_MARK", 999, table);
    tree.update(rows, 0);
    const handedOver = new ProcessTree("NO_SUCH_MARK", tree.toString());
    handedOver.update(rows, 0);
    assert.deepEqual([...handedOver.members.keys()], [1000, 999]);
  });

  test("shares one scan with all others, which looks at a stranger only once", async () => {
    const row = (pid, parent) => ({ pid, parent, group: pid, started: 10, carries: () => false });
    const rows = [row(100, 1), row(101, 100), row(200, 1), row(201, 200), row(300, 1)];
    const listed = [];
    const list = async (isWanted) => listed[listed.push(rows.filter(({ pid }) => isWanted(pid))) - 1];
    const table = { list, startOf: () => 10, tolerance: 0 };
    const shared = new Census(table);
    const trees = [100, 200].map((root) => ProcessTree.of(`MARK_${root}`, root, table));
    for (const tree of trees) shared.watch(tree);
    await Promise.all([shared.scan(), shared.scan()]);
    await shared.scan();
    assert.deepEqual(
      trees.map(({ members }) => [...members.keys()].join()),
      ["100,101", "200,201"],
    );
    assert.deepEqual(
      listed.map(({ length }) => length),
      [5, 4],
    );
  });

  // The way that macOS and Windows take, here on this system's `ps`.
  test("is found through a listing program too", async () => {
    const table = tableFromProgram("ps", ["axww", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="]);
    const root = execa("sh", ["-c", "sleep 600 & echo $!; wait"], { detached: true, reject: false });
    const tree = ProcessTree.of("NO_SUCH_MARK", root.pid, table);
    const { value: child } = await root.iterable()[Symbol.asyncIterator]().next();
    const listing = new Census(table);
    listing.watch(tree);
    await listing.scan();
    assert.deepEqual(new Set(tree.members.keys()), new Set([root.pid, Number(child)]));
    await listing.terminate(tree, 1000);
    assert.deepEqual([await isAlive(root.pid), await isAlive(child)], [false, false]);
  });
});
