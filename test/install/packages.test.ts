import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { doctor, run } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { execa } from "execa";
import { eventually } from "../support/sandbox.js";
import { npmRegistry } from "./support/npm-registry.js";
import { site, snapshot, toolZip } from "./support/registry.js";

async function siteWithPackages(t) {
  const here = await site(t);
  const folders = ["1.0.0", "1.1.0"].map((version) => {
    const folder = join(here.root, version);
    const manifest = { name: "@vendor/tool", version, bin: { other: "other.js", tool: "./main" } };
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
    writeFileSync(join(folder, "main"), `#!/usr/bin/env node\nconsole.log("${version}", process.argv[2])`);
    return folder;
  });
  const npm = await npmRegistry(t, folders);
  Object.assign(here.env, npm.env);
  return { ...here, npm };
}

test("an npx entry installs its exact version once, and starts from disk with this Node", async (t) => {
  const here = await siteWithPackages(t);
  here.list("tool", "1.0.0", { npx: { package: "@vendor/tool@latest", args: ["--acp"] } });
  const { command, verified } = await here.install({ env: { ...here.env, npm_config_global: "true" } });
  const program = join(here.folder(), "npm/node_modules/@vendor/tool/main");
  assert.deepEqual([command, verified], [[process.execPath, program, "--acp"], "package_manager"]);
  assert.equal((await execa(command[0], command.slice(1))).stdout, "1.0.0 --acp");
  const asked = here.npm.requests.length;
  assert.equal((await here.install()).status, "up_to_date");
  assert.equal(here.npm.requests.length, asked);

  const before = snapshot(here.folder());
  here.list("tool", "2.0.0", { npx: { package: "@vendor/tool@2.0.0" } });
  await assert.rejects(here.install(), { code: "install_failed", message: /npm failed:.*No matching version/s });
  assert.deepEqual(snapshot(here.folder()), before);

  here.list("tool", "1.1.0", { npx: { package: "@vendor/tool@1.1.0" } });
  await here.install();
  assert.equal((await execa(command[0], command.slice(1))).stdout, "1.1.0 --acp");
});

test("a package cannot be pinned by SHA-256, needs its manager, and can be cancelled", async (t) => {
  const here = await siteWithPackages(t);
  here.list("tool", "1.0.0", { npx: { package: "@vendor/tool@1.0.0" } });
  await assert.rejects(here.install({ requireChecksum: true }), { code: "invalid_request" });
  await assert.rejects(here.install({ env: { ...here.env, PATH: here.tmp } }), { message: /npm is not on PATH/ });

  here.npm.routes.set("/@vendor%2ftool", () => {});
  const stop = new AbortController();
  const outcome = assert.rejects(here.install({ signal: stop.signal }), { code: "cancelled" });
  const request = await eventually(() => here.npm.requests[0]);
  stop.abort();
  await outcome;
  await eventually(() => request.socket.destroyed);
  assert.deepEqual(snapshot(here.folder()), {});
});

test("any registry id runs by that id, with the entry's arguments and variables", async (t) => {
  const here = await site(t);
  const agent = scriptedAgent("Hello");
  const program = `#!/bin/sh\nexec ${agent.commandLine} "$@"\n`;
  here.offer(toolZip(program), { id: "new-agent", args: ["acp"], env: { NO_UPDATES: "1" } });
  assert.match((await here.cli(["install", "new-agent"])).stderr, /Next: subagent run new-agent/);
  assert.equal((await run("new-agent", { prompt: "Hi", cwd: here.cwd, env: here.env })).text, "Hello");
  const [{ argv, env }] = agent.processes();
  assert.deepEqual([argv.at(-1), env.NO_UPDATES], ["acp", "1"]);
  const { agent: name, state, version } = (await doctor(undefined, { env: here.env })).at(-1);
  assert.deepEqual([name, state, version], ["new-agent", "unknown", "1.0.0"]);
  assert.match((await here.cli(["install", "new-agent", "--dir", "here"])).stderr, /Its command: .*here.tool acp/);
});
