import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { scriptedAgent } from "acp-subagents/testing";
import * as fc from "fast-check";
import { Ceiling } from "../../src/ceiling/ceiling.js";
import { sandbox, subagent } from "../support/sandbox.js";
import { hostFor } from "./host.js";

test("by default a model can neither raise allow, nor leave the folder, nor set what starts a program", async (t) => {
  const { cwd, root, home } = sandbox();
  mkdirSync(`${cwd}-other`);
  symlinkSync(home, join(cwd, "link"), "junction");
  const agent = scriptedAgent();
  const host = await hostFor(t, agent, [], { cwd });
  const refused = [
    [{ allow: "edit" }, /ceiling permits only: read/],
    [{ allow: { level: "read", commands: ["ls"] } }, /ceiling/],
    ...["..", root, "link", `${cwd}-other`, "missing", "a\0b"].map((path) => [
      { cwd: path },
      /not an existing folder inside/,
    ]),
    [{ agent: "../project" }, /agent/],
    ...["command", "env", "mcpServers", "attachments", "record", "fallback"].map((key) => [
      { [key]: "x" },
      RegExp(key),
    ]),
  ];
  for (const [input, expected] of refused) {
    const { isError, text } = await host.delegate(input);
    assert.ok(isError, JSON.stringify(input));
    assert.match(text, expected);
  }
  assert.deepEqual(agent.processes(), []);
});

test("under a ceiling of edit, a run gets only the level that it asks for", async (t) => {
  const { cwd, root } = sandbox();
  for (const folder of ["notes", "project/sub/notes", "project/.git/hooks"])
    mkdirSync(join(root, folder), { recursive: true });
  const agent = scriptedAgent({
    when: { hook: [{ write: "pre-commit" }, "ok"] },
    steps: [{ write: "a.txt" }, { write: join(root, "notes", "b.txt") }, { run: "echo > c.txt" }, "ok"],
  });
  const flags = ["--folder", "project", "--allow", "edit", "--allow-edit", "notes"];
  const host = await hostFor(t, agent, flags, { cwd: root });
  const written = () =>
    ["project/sub/a.txt", "notes/b.txt", "project/sub/c.txt"].map((file) => existsSync(join(root, file)));

  assert.match((await host.delegate({ cwd: "sub" })).text, /Denied, and so not done/);
  assert.deepEqual(written(), [false, false, false]);
  await host.delegate({ cwd: "sub", allow: "edit" });
  assert.deepEqual(written(), [true, true, false]);
  assert.ok((await host.delegate({ allow: "all" })).isError);

  await host.delegate({ prompt: "hook", cwd: ".git/hooks", allow: "edit" });
  assert.ok(!existsSync(join(cwd, ".git", "hooks", "pre-commit")));
});

test("the tools show only the agents and levels on offer, and why an agent is not ready", async (t) => {
  const host = await hostFor(t, scriptedAgent(), ["--agent", "agy", "--allow", "edit", "--allow-command", "npm test"]);
  const { tools } = await host.client.listTools();
  assert.deepEqual(
    tools.map(({ name }) => name),
    [
      "list_agents",
      "delegate",
      "wait",
      "steer",
      "stop",
      "read_more",
      ...["list_worktrees", "diff_worktree", "apply_worktree", "discard_worktree"],
    ],
  );
  const { agent, allow } = tools[1].inputSchema.properties;
  assert.deepEqual(
    [agent.enum, allow.enum],
    [
      ["agy", "custom"],
      ["read", "edit"],
    ],
  );
  const { text } = await host.call("list_agents");
  assert.match(text, /^- agy: not installed.*subagent install agy.*\n- custom: worth a try/m);
  assert.ok(text.includes(`Folders to work in: ${host.cwd}\n`) && text.includes('may be run: "npm test"'), text);
  assert.ok((await host.delegate({ agent: "claude" })).isError);
});

test("the server does not start on a mistake, or with the home folder as its unchosen ceiling", async () => {
  const { cwd, home, root, env } = sandbox();
  const cases = [
    [[], home, /holds your whole home folder.*--folder/],
    [[], root, /holds your whole home folder/],
    [["--folder", "missing"], cwd, /"missing" is not an existing folder/],
    [["--folder", ""], home, /"" is not an existing folder/],
    [["--agent", "nobody"], cwd, /Unknown agent "nobody"/],
    [["--agent", "custom"], cwd, /needs a command/],
    [["--agent", "agy", "--warm", "claude"], cwd, /"claude" is not offered/],
    [["--allow-mcp", "no-slash"], cwd, /allow\.mcpTools/],
  ];
  for (const [flags, folder, expected] of cases) {
    const { exitCode, stdout, stderr } = await subagent(["mcp", ...flags], { cwd: folder, env });
    assert.deepEqual([exitCode, stdout], [2, ""], flags.join(" "));
    assert.match(stderr, expected);
  }
  assert.equal((await subagent(["mcp", "--folder", home], { cwd: home, env })).exitCode, 0);
});

test("no way of writing a path gives a folder outside the ceiling", async () => {
  const { cwd, root, home } = sandbox();
  const sub = join(cwd, "sub");
  for (const folder of [sub, `${cwd}-other`]) mkdirSync(folder);
  symlinkSync(home, join(cwd, "out"), "junction");
  symlinkSync(cwd, join(sub, "back"), "junction");
  const ceiling = new Ceiling(new Map(), [cwd], {});
  const step = fc.constantFrom("..", ".", "", "sub", "out", "back", "project", "project-other", "home", root);
  const chosen = new Set();
  for (const steps of await fc.sample(fc.array(step, { maxLength: 6 }), { seed: 5, numRuns: 3000 })) {
    try {
      chosen.add(ceiling.folder(steps.join("/")));
    } catch (error) {
      assert.equal(error.code, "invalid_request");
    }
  }
  assert.deepEqual([...chosen].sort(), [cwd, sub]);
});
