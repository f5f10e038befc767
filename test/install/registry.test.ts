import assert from "node:assert/strict";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { sha256, zip } from "./support/archives.js";
import { filesIn, PLATFORM, site, toolZip } from "./support/registry.js";

const BYTES = toolZip();
const OTHER_DIGEST = "ab".repeat(32);
const AGY = { id: "antigravity-acp", cmd: "./agy_acp_server.par", args: ["--uid="] };
const AGY_ZIP = zip(["agy_acp_server.par", "localharness_external"].map((path) => ({ path, data: path })));

test("`subagent install` puts Antigravity directly in ~/.pi-go/acp/agy, both files executable", async (t) => {
  const here = await site(t);
  here.offer(AGY_ZIP, AGY);
  const { exitCode, stdout, stderr } = await here.cli(["install"]);
  assert.deepEqual([exitCode, stdout], [0, ""]);
  assert.match(stderr, /Installed agy 1\.0\.0 in .*\.pi-go.acp.agy\nSHA-256 verified/);
  assert.match(stderr, /subagent login agy/);
  const files = Object.keys(filesIn(here.folder("agy")));
  assert.deepEqual(files, ["agy_acp_server.par", "localharness_external"]);
  for (const file of files) assert.equal(statSync(join(here.folder("agy"), file)).mode & 0o777, 0o755);
  assert.deepEqual(JSON.parse(readFileSync(join(here.folder("agy"), ".subagent-install.json"), "utf8")), {
    format: 1,
    id: "antigravity-acp",
    version: "1.0.0",
    source: `${here.origin}/1.0.0/tool.zip`,
    program: "agy_acp_server.par",
    args: ["--uid="],
    sha256: sha256(AGY_ZIP),
    verified: "checksum",
  });

  assert.match((await here.cli(["install", "antigravity-acp"])).stderr, /agy 1\.0\.0 is already up to date/);
  assert.equal(here.downloads().length, 1);
  await here.cli(["install", "--force"]);
  assert.equal(here.downloads().length, 2);
});

test("a processor without AVX is refused before any download", { skip: PLATFORM !== "linux-x86_64" }, async (t) => {
  const here = await site(t);
  here.offer(AGY_ZIP, AGY);
  const oldProcessor = `import fs from "node:fs"; import { syncBuiltinESMExports } from "node:module";
    const read = fs.readFileSync;
    fs.readFileSync = (file, ...rest) => file === "/proc/cpuinfo" ? "flags\\t\\t: fpu sse4_2 avx_vnni\\n" : read(file, ...rest);
    syncBuiltinESMExports();`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(oldProcessor)}` };
  assert.match((await here.cli(["install"], { env })).stderr, /needs a processor with AVX.*unsupported_platform/);
  assert.equal(here.requests.length, 0);
});

test("each of the six platforms gets its own build", async (t) => {
  const here = await site(t);
  const platforms = ["darwin", "linux", "windows"].flatMap((system) => [`${system}-aarch64`, `${system}-x86_64`]);
  const builds = platforms.map((platform) => {
    here.routes.set(`/${platform}.zip`, toolZip(platform));
    return [platform, { archive: `${here.origin}/${platform}.zip`, cmd: "./tool" }];
  });
  here.list("tool", "1.0.0", { binary: Object.fromEntries(builds) });
  for (const platform of platforms) {
    await here.install({ platform, dir: here.cwd });
    assert.equal(filesIn(here.cwd).tool, platform);
  }
  await here.install();
  assert.equal(filesIn(here.folder()).tool, PLATFORM);

  const [other, build] = builds.find(([platform]) => platform !== PLATFORM);
  await assert.rejects(here.install({ platform: other }), { code: "invalid_request", hint: /--dir/ });
  here.list("tool", "1.0.0", { binary: { [other]: build } });
  const message = `tool has no build for ${PLATFORM}. It has ${other}.`;
  await assert.rejects(here.install(), { code: "unsupported_platform", message });
});

test("the registry may be an index or one agent.json, by URL or as a file saved on Windows", async (t) => {
  const here = await site(t);
  const entry = here.offer(BYTES);
  here.routes.set("/agent.json", JSON.stringify(entry));
  const saved = (name, value) => {
    writeFileSync(join(here.cwd, name), `\ufeff${JSON.stringify(value, null, 2).replaceAll("\n", "\r\n")}\r\n\r\n`);
    return join(here.cwd, name);
  };
  const files = [saved("my agent.json", entry), saved("index.json", { version: "1.0.0", agents: [null, entry] })];
  for (const registry of [`${here.origin}/agent.json`, ...files, pathToFileURL(files[0]).href]) {
    assert.equal((await here.install({ registry, force: true })).status, "installed");
  }
  assert.equal((await here.cli(["install", "tool", "--registry", "index.json"])).exitCode, 0);
  assert.equal(here.requests.filter(({ url }) => url === "/registry.json").length, 0);
});

test("with no checksum the download is called unverified, its digest is kept, and it can be refused", async (t) => {
  const here = await site(t);
  here.offer(BYTES, { sha256: undefined });
  const strict = await here.cli(["install", "tool", "--require-checksum"]);
  assert.match(strict.stderr, /gives no SHA-256.*\n.*--sha256/);
  assert.deepEqual([strict.exitCode, here.downloads().length], [1, 0]);
  assert.match((await here.cli(["install", "tool"])).stderr, new RegExp(`unverified.*${sha256(BYTES)}`));

  const pinned = await here.install({ sha256: sha256(BYTES).toUpperCase(), requireChecksum: true });
  assert.deepEqual([pinned.status, pinned.verified], ["up_to_date", "checksum"]);
  await assert.rejects(here.install({ sha256: OTHER_DIGEST }), { code: "checksum_mismatch" });
});

test("a given digest and the entry's must both hold", async (t) => {
  const here = await site(t);
  here.offer(BYTES, { sha256: OTHER_DIGEST });
  await assert.rejects(here.install({ sha256: sha256(BYTES) }), { code: "checksum_mismatch" });
  await assert.rejects(here.install(), { code: "checksum_mismatch", message: new RegExp(sha256(BYTES)) });
  assert.equal(existsSync(here.folder()), false);
  here.offer(BYTES, { sha256: sha256(BYTES).toUpperCase() });
  await assert.rejects(here.install({ sha256: OTHER_DIGEST }), { code: "checksum_mismatch" });
  assert.equal((await here.install()).verified, "checksum");
});

test("a malformed entry is refused with the field's name, before any download", async (t) => {
  const here = await site(t);
  const faults = [
    { archive: "tool.zip" },
    { archive: `${here.origin}/tool.dmg` },
    { cmd: "../../bin/sh" },
    { cmd: undefined },
    { sha256: "" },
    { sha256: 12 },
    { args: "acp" },
    { env: { A: 1 } },
  ];
  for (const fault of faults) {
    here.offer(BYTES, fault);
    await assert.rejects(here.install(), {
      code: "install_failed",
      message: new RegExp(`\`${Object.keys(fault)}\` must`),
    });
  }
  for (const spec of ["--global", "../local", "owner/repo", "tool@file:../x", `${here.origin}/tool.tgz`]) {
    here.list("tool", "1.0.0", { npx: { package: spec } });
    await assert.rejects(here.install(), { message: /`package` must/ });
  }
  assert.equal(here.downloads().length, 0);
});

test("bad requests name their cause", async (t) => {
  const here = await site(t);
  here.offer(BYTES);
  writeFileSync(join(here.cwd, "page.json"), "<html>");
  const cases = [
    [{}, "toll", /has no agent "toll"\. It has: tool\./],
    [{}, "../tool", /\.\.\/tool/],
    [{}, "custom", /custom/],
    [{ registry: join(here.cwd, "none.json") }, "tool", /none\.json.*ENOENT/],
    [{ registry: join(here.cwd, "page.json") }, "tool", /page\.json as JSON/],
    [{ sha256: "abc" }, "tool", /`sha256` cannot be 'abc'/],
    [{ checksum: OTHER_DIGEST }, "tool", /`checksum` is not an option/],
    [{ platform: "linux-x64" }, "tool", /`platform`/],
  ];
  for (const [options, agent, message] of cases) {
    await assert.rejects(here.install(options, agent), { name: "SubagentError", code: "invalid_request", message });
  }
});
