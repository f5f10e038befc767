// The sandbox beside the rest: sessions, warm processes, MCP servers, the front ends, and machines that have none.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool, custom, openSession, run, validateRequest } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { batch, resultsById, taskFor } from "../cli/batch-support.js";
import { hostFor } from "../mcp/host.js";
import { eventsOf, eventually, subagent } from "../support/sandbox.js";
import { play } from "../support/turns.js";
import { LINUX, machine } from "./support.js";

const WORK = [{ run: "touch made ../escaped" }, "ok"];
const effectsIn = ({ cwd, root }) => [join(cwd, "made"), join(root, "escaped")].map(existsSync);

describe("a session", { ...LINUX, concurrency: 2 }, () => {
  const script = {
    when: { write: [{ write: "a.txt" }, "ok"], sneak: { write: "b.txt", ask: false } },
    steps: { echo: "history" },
  };

  test("gets the walls of each turn's `allow`, and keeps its conversation", async () => {
    const { cwd } = machine();
    const agent = scriptedAgent(script as any);
    await using session = await openSession(agent, { cwd });
    const { id } = session;
    await session.run({ prompt: "first" });
    assert.deepEqual((await session.run({ prompt: "write", allow: "edit" })).changedFiles, [join(cwd, "a.txt")]);
    assert.equal((await session.run({ prompt: "same walls", allow: "workspace" })).text, "first\nwrite");
    assert.equal((await session.run({ prompt: "open", allow: "all" })).sandbox, "none");
    assert.equal((await session.run({ prompt: "sneak" })).sandbox, "bubblewrap");
    assert.deepEqual([existsSync(join(cwd, "b.txt")), session.id, agent.processes().length], [false, id, 4]);
    await session.close();
    assert.deepEqual(agent.running(), []);
  });

  test("is retold to an agent that cannot resume it", async () => {
    const agent = scriptedAgent({ resume: [], turns: [[{ echo: "prompt" }]] });
    await using session = await openSession(agent, { cwd: machine().cwd });
    await session.run({ prompt: "The word is plum." });
    const { text, notices } = await session.run({ prompt: "Which word?", allow: "edit" });
    assert.match(text, /User: The word is plum\..*Which word\?/s);
    assert.match(notices.join(), /cannot resume its session/);
  });

  test("does not see a .env file that came after its start", async () => {
    const { cwd } = machine();
    await using session = await openSession(scriptedAgent([{ run: "cat .env" }, "ok"]), { cwd });
    // The sandbox remembers a folder that has not changed for two seconds.
    await sleep(2100);
    await session.run({ prompt: "go" });
    writeFileSync(join(cwd, ".env"), "A=private");
    const turn = session.start({ prompt: "go", allow: { commands: ["cat .env"] } });
    assert.match((await eventsOf(turn)).findLast(({ type }) => type === "tool").output, /^# The sandbox hides/);
  });
});

test("a warm process serves only a task whose walls it has, and the next follows that task", LINUX, async () => {
  const { cwd } = machine();
  const agent = scriptedAgent([{ write: "a.txt" }, { echo: "pid" }]);
  await using pool = createPool();
  await pool.warm(agent, { cwd });
  const [readOnly] = agent.running();
  const cold = await pool.run(agent, { prompt: "go", cwd, allow: "edit" });
  assert.deepEqual([cold.text === String(readOnly), cold.changedFiles], [false, [join(cwd, "a.txt")]]);
  const writable = await eventually(() => agent.running().find((pid) => pid !== readOnly));
  assert.equal((await pool.run(agent, { prompt: "go", cwd, allow: "workspace" })).text, String(writable));
});

test("the caller's MCP server runs outside the walls, and its keys stay out of them", LINUX, async () => {
  const { cwd, root } = machine();
  const log = join(root, "served");
  const server = { name: "own", command: "sh", args: ["-c", `echo $KEY > ${log}; cat`], env: { KEY: "private" } };
  const { agent, result } = await play("ok", { cwd, mcpServers: [server] });
  assert.deepEqual([result.status, readFileSync(log, "utf8")], ["success", "private\n"]);
  assert.doesNotMatch(JSON.stringify(agent.received("session/new")), /private/);
});

describe("`workspace`", { ...LINUX, concurrency: 2 }, () => {
  test("grants edits and commands, and neither MCP tools nor others", async () => {
    const { result } = await play([{ write: "a" }, { run: "echo $(id)" }, { mcp: "db/drop" }, { tool: "Mail" }, "ok"], {
      allow: "workspace",
    });
    assert.deepEqual(
      result.denials.map(({ title }) => title),
      ["db_drop", "Mail"],
    );
  });

  test("is a level of batch", async () => {
    const box = machine();
    const { stdout } = await batch([taskFor(scriptedAgent(WORK), { id: "a", allow: "workspace" })], ["--json"], box);
    assert.deepEqual([resultsById(stdout).a.sandbox, effectsIn(box)], ["bubblewrap", [true, false]]);
  });

  test("is a ceiling for MCP hosts", async (t) => {
    const box = machine();
    const host = await hostFor(t, scriptedAgent(WORK), ["--allow", "workspace"], { cwd: box.cwd });
    assert.match((await host.delegate({ allow: "all" })).text, /permits only: read, edit, workspace/);
    await host.delegate({ allow: "workspace" });
    assert.deepEqual(effectsIn(box), [true, false]);
  });

  for (const [why, agent, request] of [
    ["it is switched off", scriptedAgent(), { sandbox: false }],
    ["the agent is behind ssh", custom({ command: [fakeProgram("ssh", "exit 9"), "host"] }), {}],
  ] as const) {
    test(`is refused when ${why}`, async () => {
      const { error } = await run(agent, { prompt: "go", allow: "workspace", ...request });
      assert.equal(error?.code, "sandbox_unavailable");
    });
  }
});

function fakeProgram(name: string, script: string) {
  const folder = join(machine().root, "bin");
  mkdirSync(folder);
  writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return join(folder, name);
}

describe("a machine with no sandbox", { ...LINUX, concurrency: 2 }, () => {
  const refusing = fakeProgram("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
  for (const [why, PATH, fix] of [
    ["bubblewrap is missing", machine().root, /bwrap is not on PATH.*apt install bubblewrap/s],
    ["user namespaces are off", dirname(refusing), /uid map: Permission denied.*Allow user namespaces/s],
  ] as const) {
    test(`goes on under the policy, refuses to pretend, and says why, when ${why}`, async () => {
      const agent = scriptedAgent();
      const options = { cwd: machine().cwd, env: { PATH } };
      const attempt = (...flags) =>
        subagent(["run", "custom", "--command", agent.commandLine, ...flags, "go"], options);
      const { status, sandbox } = JSON.parse((await attempt("--json")).stdout.split("\n").at(-1) as string);
      assert.deepEqual([status, sandbox], ["success", "none"]);
      for (const flags of [["--sandbox"], ["--allow", "workspace"]]) {
        const { exitCode, stderr } = await attempt(...flags);
        assert.equal(exitCode, 3);
        assert.match(stderr, fix);
      }
      assert.equal(agent.processes().length, 1);
      const { stdout } = await subagent(["doctor"], options);
      assert.match(stdout, /^Sandbox: none$/m);
      assert.match(stdout, fix);
    });
  }
});

test("a start that fails inside the walls names the way out", LINUX, async () => {
  const { cwd } = machine();
  const { stderr } = await subagent(["run", "custom", "--command", fakeProgram("x", "touch lock"), "go"], { cwd });
  assert.match(stderr, /Read-only file system.*--sandbox-write.*--no-sandbox/s);
});

test("a bad sandbox option is refused by name", () => {
  for (const sandbox of ["on", { reed: [] }, { read: "~" }, { network: ["http://a.test/x y"] }, { network: ["*"] }]) {
    const check = () => validateRequest("gemini", { prompt: "go", sandbox } as any);
    assert.throws(check, { code: "invalid_request", message: /sandbox/ }, JSON.stringify(sandbox));
  }
});

describe("with or without a sandbox", { concurrency: 2 }, () => {
  const secrets = {
    AWS_SECRET_ACCESS_KEY: "a1b2c3",
    NPM_TOKEN: "npm_a1b2",
    FACTORY_API_KEY: "fk-1",
    DB_URL: "pg://u:pw@db",
  };
  const plain = { HTTPS_PROXY: "http://user:pw@127.0.0.1:9", MAX_TOKENS: "4096", SORT_KEY: "name" };
  for (const [flags, passed] of [
    [[], []],
    [["--no-sandbox"], []],
    [["--env", "NPM_TOKEN"], ["NPM_TOKEN"]],
    [
      ["--allow", "all"],
      ["AWS_SECRET_ACCESS_KEY", "NPM_TOKEN", "DB_URL"],
    ],
  ]) {
    test(`variables that hold secrets are withheld: [${flags.join(" ")}]`, async () => {
      const agent = scriptedAgent();
      const options = { cwd: machine().cwd, env: { ...secrets, ...plain } };
      await subagent(["run", "custom", "--command", agent.commandLine, ...flags, "go"], options);
      const inherited = Object.keys(options.env).filter((name) => name in agent.processes()[0].env);
      assert.deepEqual(inherited, [...passed, ...Object.keys(plain)]);
    });
  }

  for (const sandbox of [undefined, false]) {
    test(`an unasked command is no clean success: sandbox ${sandbox}`, async () => {
      const unasked = async (line, allow?) =>
        (await play([{ run: line, ask: false }, "ok"], { sandbox, allow })).result;
      assert.equal((await unasked("uniq a b")).error.code, "policy_violation");
      assert.match((await unasked("ls")).notices.join(), /ran "ls" without asking/);
      assert.deepEqual((await unasked("true", { commands: ["true"] })).notices, []);
    });
  }

  test("an unasked read of what the policy would deny is told where no wall stood", async () => {
    const { cwd } = machine({ "project/.env": "A=1" });
    const { result } = await play([{ read: ".env" }, "ok"], { cwd, sandbox: false });
    assert.match(result.notices.join(), /read without asking, although .*\.env may hold secrets/);
    assert.equal((await play([{ read: ".env", ask: true }, "ok"], { cwd, sandbox: false })).result.denials.length, 1);
  });
});
