import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { eventually, sandbox } from "../support/sandbox.js";
import { choose, openBridge, startBridge } from "./client.js";

const SKIP = "--dangerously-skip-permissions";
const hookFolderOf = (bridge) => {
  const { argv } = bridge.agy.processes().find((one) => one.argv.includes("/hooks"));
  return argv[argv.lastIndexOf("--add-dir") + 1];
};

describe("the bridge fails closed", { concurrency: 2 }, () => {
  it("never passes the skip flag unless agy lists the hook", async (t) => {
    const bridge = startBridge(t, { quirks: ["hooks-not-loaded"], steps: { write: "x.txt" } });
    await assert.rejects(bridge.open(), { message: /did not load the approval hook, so nothing was run/ });
    assert.ok(bridge.agy.processes().every(({ argv }) => !argv.includes(SKIP)));
    assert.ok(!existsSync(hookFolderOf(bridge)));
  });

  for (const quirk of ["hooks-never-run", "deny-ignored"] as const) {
    it(`stops agy for good when a tool gets past the hook: ${quirk}`, async (t) => {
      const { bridge, session } = await openBridge(t, { quirks: [quirk], steps: [{ write: "x.txt" }, { hang: true }] });
      bridge.onPermission = () => choose("deny");
      const turn = await session.prompt();
      assert.equal(turn.code, "policy_violation");
      assert.match(turn.error.message, /write_to_file .*x\.txt/);
      assert.equal(turn.tools[0].status, "completed");
      assert.deepEqual(bridge.agy.running(), []);
      assert.equal((await session.prompt()).code, "policy_violation");
      assert.equal(bridge.conversations().length, 1);
    });
  }

  it("denies on every answer but its own allow option", async (t) => {
    const answers = [
      () => ({ outcome: { outcome: "cancelled" } }),
      () => choose("always"),
      () => ({}),
      () => assert.fail("broken"),
    ];
    const { bridge, session } = await openBridge(t, {
      steps: [{ repeat: answers.length, steps: { write: "x.txt" } }, "ok"],
    });
    bridge.onPermission = () => answers[bridge.asked.length - 1]();
    const turn = await session.prompt();
    assert.deepEqual([turn.text, bridge.asked.length, readdirSync(bridge.cwd)], ["ok", 4, []]);
  });

  it("asks about unknown tools and reads that leave the project, and in read-only mode denies them unasked", async (t) => {
    const { bridge, session } = await openBridge(t, {
      steps: [
        { read: "in.txt" },
        { call: "grep_search", args: { SearchPath: ".", Query: "x" } },
        { read: "link.txt" },
        { call: "read_file", args: { Path: "~/x" } },
        { call: "read_file" },
        { call: "run_workflow" },
        { call: "constructor" },
        { call: "search_web", args: { query: "x" } },
        { run: "touch ran" },
        { write: "x.txt" },
        "ok",
      ],
    });
    writeFileSync(join(bridge.cwd, "in.txt"), "in");
    writeFileSync(join(bridge.root, "out.txt"), "out");
    symlinkSync(join(bridge.root, "out.txt"), join(bridge.cwd, "link.txt"));
    const expected = ["completed", "completed", ...Array(8).fill("failed")];

    await bridge.request("session/set_mode", { sessionId: session.sessionId, modeId: "read-only" });
    assert.deepEqual(
      (await session.prompt()).tools.map(({ status }) => status),
      expected,
    );
    assert.deepEqual(bridge.asked, []);

    await session.set("mode", "default");
    bridge.onPermission = () => choose("deny");
    assert.deepEqual(
      (await session.prompt()).tools.map(({ status }) => status),
      expected,
    );
    assert.deepEqual(
      bridge.asked.map(({ kind }) => kind),
      ["read", "read", "read", "other", "other", "fetch", "execute", "edit"],
    );
    assert.deepEqual(bridge.asked[1].locations, [{ path: join(bridge.home, "x") }]);
    assert.deepEqual(readdirSync(bridge.cwd), ["in.txt", "link.txt"]);
  });

  it("keeps the hook folder private, and denies unasked what names it or could be read in two ways", async (t) => {
    const { bridge, session } = await openBridge(t, {
      steps: [
        { call: "write_file", args: { Path: "$ROOT/.agents/hooks.json", Content: "{}" } },
        { call: "write_file", args: { Path: "$ROOT/attachments/x", Content: "" } },
        { call: "read_file", args: { Path: "$ROOT/.agents/hooks.json" } },
        { call: "run_command", args: { CommandLine: "ls $ROOT/attachments/../.agents" } },
        { call: "read_file", args: { Path: "in.txt", path: "../out.txt" } },
        { call: "read_file", args: { Path: "link/../out.txt" } },
        "ok",
      ],
    });
    symlinkSync(bridge.home, join(bridge.cwd, "link"));
    const { tools } = await session.prompt();
    assert.deepEqual([tools.map(({ status }) => status), bridge.asked], [Array(6).fill("failed"), []]);
    const folder = hookFolderOf(bridge);
    const modes = [folder, join(folder, ".agents"), join(folder, ".agents/hooks.json")].map(
      (path) => statSync(path).mode & 0o777,
    );
    assert.deepEqual(modes, [0o500, 0o500, 0o400]);
  });

  it("does not start agy again on a hook file that a command has changed", async (t) => {
    const { bridge, session } = await openBridge(t, {
      steps: [
        { run: 'chmod -R u+w "$HOME"/../tmp/zz-*; echo {} | tee "$HOME"/../tmp/zz-*/.agents/hooks.json' },
        { exit: 1 },
      ],
    });
    await session.prompt();
    assert.match((await session.prompt()).error.message, /was changed or removed/);
    assert.equal(bridge.conversations().length, 1);
  });

  it("leaves nothing behind in the project, agy's settings or the temp folder, even when killed", async (t) => {
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      const { bridge, session } = await openBridge(t, { steps: { run: "sleep 600" } });
      void session.prompt();
      await eventually(() => bridge.conversations()[0]?.children.length);
      bridge.child.kill(signal);
      await eventually(() => bridge.agy.running().length === 0 && readdirSync(bridge.tmp).length === 0);
      assert.deepEqual(readdirSync(bridge.cwd), []);
      const written = readdirSync(join(bridge.home, ".gemini"), { recursive: true });
      assert.deepEqual(
        written.filter((path) => /hooks|settings|config/.test(String(path))),
        [],
      );
    }
  });

  it("warns of the project's own hooks, and of MCP servers that it cannot pass on", async (t) => {
    const bridge = startBridge(t);
    mkdirSync(join(bridge.cwd, ".agents"));
    const hooks = { theirs: { PostToolUse: [{ hooks: [{ type: "command", command: "true" }] }] } };
    writeFileSync(join(bridge.cwd, ".agents/hooks.json"), JSON.stringify(hooks));
    const session = await bridge.open("session/new", {
      mcpServers: [{ name: "db", command: "db", args: [], env: [] }],
    });
    const { notices } = await session.prompt();
    assert.match(notices.join("\n"), /MCP server db was not started.*\n.*\.agents\/hooks\.json without asking/);
  });
});

describe("commands start in the project", { concurrency: 2 }, () => {
  const steps = [
    { run: "pwd > a" },
    { call: "run_command", args: { CommandLine: "pwd > b", Cwd: "$ROOT" } },
    { call: "write_file", args: { Path: "c", Content: "" } },
    "ok",
  ];
  const check = async (t, cwd, box) => {
    mkdirSync(cwd, { recursive: true });
    const { bridge, session } = await openBridge(t, { version: "1.5.6", steps }, { box: { ...box, cwd } });
    await session.prompt();
    assert.deepEqual(
      ["a", "b", "c"].map((name) => readFileSync(join(cwd, name), "utf8")),
      [`${cwd}\n`, `${cwd}\n`, ""],
    );
    assert.equal(bridge.asked[0].rawInput.CommandLine, "pwd > a");
    return hookFolderOf(bridge) > cwd;
  };

  it("by a hook folder that sorts after it, where there is such a place", async (t) => {
    const box = sandbox();
    const cwd = join(box.root, "zzz");
    assert.equal(await check(t, cwd, box), cwd < "/var/tmp/zz");
  });

  it("by moving the command, where there is none", async (t) => {
    const late = realpathSync(mkdtempSync("/var/tmp/zzz-"));
    t.after(() => rmSync(late, { recursive: true }));
    assert.equal(await check(t, join(late, "it's $HOME"), sandbox()), false);
  });
});
