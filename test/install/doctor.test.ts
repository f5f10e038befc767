import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { agentNames, doctor } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { profile } from "./support/profile.js";
import { site, snapshot, toolZip } from "./support/registry.js";

/** agy ready, gemini installed with an unknown sign-in, and no other agent anywhere. */
function machine(script = {}) {
  const here = profile(undefined, script);
  const gemini = scriptedAgent("Hello");
  mkdirSync(join(here.root, "bin"));
  gemini.writeExecutable(join(here.root, "bin", "gemini"));
  Object.assign(here.env, here.server.signIn("gemini-api-key", join(here.home, ".gemini")), {
    PATH: join(here.root, "bin"),
  });
  return { ...here, gemini };
}

test("one table shows each agent's state, origin and remedy, and nothing is started or written", async () => {
  const here = machine();
  const before = snapshot(here.root);
  const { exitCode, stdout } = await here.cli(["doctor"], { env: { GEMINI_API_KEY: "" } });
  assert.equal(exitCode, 0);
  assert.match(
    stdout,
    /^AGENT +STATE +VERSION +FROM\nagy +signed out +- +PI_ACP_AGY_CMD\n.*not set\.\n +Set GEMINI_API_KEY/,
  );
  assert.match(stdout, /^gemini +unknown +- +PATH$/m);
  assert.match(stdout, /^codex +not installed +- +-\n +Run `subagent install codex`/m);
  assert.deepEqual([here.server.processes(), here.gemini.processes()], [[], []]);
  assert.deepEqual(snapshot(here.root), before);
});

test("--json gives what the library does, with no key in it, and a named agent sets the exit code", async () => {
  const here = machine();
  const { stdout } = await here.cli(["doctor", "--json"]);
  const found = await doctor(undefined, { env: here.env });
  // The command has another PATH than this process, and so no bubblewrap.
  const withoutSandbox = (all) => all.map(({ sandbox, ...rest }) => rest);
  assert.deepEqual(withoutSandbox(JSON.parse(stdout)), withoutSandbox(found));
  assert.deepEqual(
    found.map(({ agent }) => agent),
    agentNames,
  );
  assert.deepEqual([found[0].state, found[0].command[0]], ["ready", here.server.binary]);
  assert.doesNotMatch(stdout, /s3cr3t/);
  const codes = await Promise.all(
    ["agy", "codex", "nobody"].map(async (name) => (await here.cli(["doctor", name])).exitCode),
  );
  assert.deepEqual(codes, [0, 3, 2]);
});

test("--deep adds the version and the number of models, sends no prompt and leaves nothing running", async () => {
  const here = machine();
  const { stdout } = await here.cli(["doctor", "agy", "--deep"]);
  assert.match(stdout, /VERSION +MODELS +FROM\nagy +ready +1\.3\.0 +14 +PI_ACP_AGY_CMD/);
  assert.deepEqual([here.server.prompts(), here.server.received("authenticate"), here.server.running()], [[], [], []]);
});

test("a dead token is found only by `deep`, which opens no browser and shows no link", async () => {
  const here = profile(undefined, { token: "dead" });
  const env = { ...here.env, ...here.server.signIn("oauth-personal") };
  assert.equal((await doctor("agy", { env }))[0].state, "ready");
  const [found] = await doctor("agy", { env, deep: true });
  assert.equal(found.state, "signed_out");
  assert.match(found.hint, /^Run `subagent login agy`\./);
  assert.doesNotMatch(JSON.stringify(found), /s3cr3t|accounts\.google/);
  assert.ok(!here.server.browsers().includes("system"));
  assert.deepEqual(here.server.running(), []);
});

test("an agent that dies at start is unknown, with the cause, and does not hide the others", async () => {
  const here = machine();
  writeFileSync(join(here.root, "bin", "gemini"), "#!/bin/sh\necho broken >&2; exit 7\n");
  const found = await doctor(undefined, { env: here.env, deep: true });
  const { state, error } = found.find(({ agent }) => agent === "gemini");
  assert.deepEqual([state, error.code, found[0].state], ["unknown", "crashed", "ready"]);
  assert.match(error.message, /code 7.*broken/);
});

test("an install shows its version and folder, a lost file, and a record that is damaged or too new", async (t) => {
  const here = await site(t);
  here.offer(toolZip("one", { path: "helper", data: "helper" }));
  await here.install();
  const look = async () => (await doctor("tool", { env: here.env }))[0];
  assert.deepEqual([(await look()).version, (await look()).source], ["1.0.0", here.folder()]);
  rmSync(join(here.folder(), "helper"));
  assert.deepEqual([(await look()).state, (await look()).hint], ["not_installed", "Run `subagent install tool`."]);
  writeFileSync(join(here.folder(), ".subagent-install.json"), "null");
  assert.match((await look()).detail, /not an install record/);
  writeFileSync(join(here.folder(), ".subagent-install.json"), '{"format":2}');
  assert.match((await look()).hint, /Upgrade acp-subagents/);
});
