import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { CLI, eventually } from "../support/sandbox.js";
import { noise } from "./support/archives.js";
import { filesIn, send, site, snapshot, toolZip } from "./support/registry.js";

const ONE = toolZip("one", { path: "lib/old", data: "old" }, { path: "gone/file", data: "gone" }, { path: "shape" });
const TWO = toolZip("two", { path: "lib/new", data: "new" }, { path: "shape/inner", data: "inner" });

function put(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** Version 1 installed beside files of the user's, and version 2 on offer. */
async function beforeUpgrade(t) {
  const here = await site(t);
  here.offer(ONE);
  await here.install();
  put(here.folder(), { "notes.txt": "mine", "lib/patch": "mine" });
  here.offer(TWO, { version: "2.0.0" });
  return { ...here, before: snapshot(here.folder()) };
}

/** Makes the command's nth rename into or out of the install folder run `fault` instead. */
function faultAtRename(n, fault) {
  const source = `import fs from "node:fs"; import { syncBuiltinESMExports } from "node:module";
    const { renameSync } = fs; let count = 0;
    fs.renameSync = (...paths) => {
      if (paths.some((path) => !path.includes("staging")) && ++count === ${n}) { ${fault} }
      renameSync(...paths);
    };
    syncBuiltinESMExports();`;
  return { env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(source)}` } };
}

test("an upgrade removes our old files and keeps the user's, at any depth", async (t) => {
  const here = await beforeUpgrade(t);
  const { status, version, previousVersion } = await here.install();
  assert.deepEqual([status, version, previousVersion], ["installed", "2.0.0", "1.0.0"]);
  const ours = { tool: "two", "lib/new": "new", "shape/inner": "inner" };
  assert.deepEqual(filesIn(here.folder()), { ...ours, "notes.txt": "mine", "lib/patch": "mine" });
});

test("`dir` shares a folder with the user's files, and never replaces one, even with force", async (t) => {
  const here = await site(t);
  here.offer(ONE);
  put(here.cwd, { tool: "mine", "lib/mine": "mine" });
  await assert.rejects(here.install({ dir: here.cwd, force: true }), { message: /project.tool is in the way/ });
  assert.deepEqual(snapshot(here.cwd), { tool: "mine", "lib/mine": "mine" });
  rmSync(join(here.cwd, "tool"));
  await here.install({ dir: here.cwd });
  assert.deepEqual(Object.keys(filesIn(here.cwd)).sort(), ["gone/file", "lib/mine", "lib/old", "shape", "tool"]);
  assert.equal(existsSync(here.folder()), false);
});

test("nothing is written through a link of the user's", async (t) => {
  const here = await site(t);
  here.offer(ONE);
  symlinkSync(here.tmp, join(here.cwd, "lib"));
  await assert.rejects(here.install({ dir: here.cwd }), { message: /lib is in the way/ });
  assert.deepEqual(snapshot(here.tmp), {});
});

test("a copy unzipped by hand in the agent's own folder is upgraded", async (t) => {
  const here = await site(t);
  here.offer(toolZip("two"));
  put(here.folder(), { tool: "by hand", "notes.txt": "mine" });
  await here.install();
  assert.deepEqual(filesIn(here.folder()), { tool: "two", "notes.txt": "mine" });
});

test("a folder that holds another agent, or a record of a later format, is left alone", async (t) => {
  const here = await beforeUpgrade(t);
  here.offer(TWO, { id: "other" });
  await assert.rejects(here.install({ dir: here.folder() }, "other"), { message: /holds tool/ });
  put(here.folder(), { ".subagent-install.json": '{"format":2}' });
  await assert.rejects(here.install({ force: true }), { message: /format 2, from a newer/, hint: /^Upgrade/ });
  assert.equal(filesIn(here.folder()).tool, "one");
});

test("a missing or shortened file, or a damaged record, is mended without force", async (t) => {
  const here = await site(t);
  here.offer(ONE);
  await here.install();
  const whole = snapshot(here.folder());
  for (const harm of [
    () => rmSync(join(here.folder(), "lib/old")),
    () => put(here.folder(), { tool: "" }),
    () => put(here.folder(), { ".subagent-install.json": "{" }),
    () => put(here.folder(), { ".subagent-files.json": "null" }),
  ]) {
    harm();
    assert.equal((await here.install()).status, "installed");
    assert.deepEqual(snapshot(here.folder()), whole);
  }
});

test("a wrong checksum or a full disk leaves the earlier install whole", async (t) => {
  const here = await beforeUpgrade(t);
  here.offer(TWO, { version: "2.0.0", serve: Buffer.from(TWO).fill(0, 40, 60) });
  await assert.rejects(here.install(), { code: "checksum_mismatch", retryable: false });
  assert.deepEqual(snapshot(here.folder()), here.before);

  // A limit on file size fails writes as a full disk does: once in the download, once in unpacking.
  for (const data of [noise(3e6), Buffer.alloc(3e6)]) {
    here.offer(toolZip(data), { version: "2.0.0" });
    const node = [process.execPath, "--import", 'data:text/javascript,process.on("SIGXFSZ", () => {})'];
    const limited = ["-c", 'ulimit -f 1000; exec "$@"', "sh", ...node, CLI, "install", "tool"];
    const { exitCode, stderr } = await execa("sh", limited, { env: here.env, reject: false });
    assert.match(stderr, /\[install_failed\]\nFree some disk space/);
    assert.equal(exitCode, 1);
    assert.deepEqual(snapshot(here.folder()), here.before);
  }
});

test("Ctrl-C in a download leaves the earlier install whole", async (t) => {
  const here = await beforeUpgrade(t);
  here.offer(TWO, { version: "2.0.0", serve: (request, response) => send(request, response, TWO, { until: 50 }) });
  const running = here.cli(["install", "tool"]);
  await eventually(() => here.downloads().length === 2);
  running.kill("SIGINT");
  assert.equal((await running).exitCode, 130);
  assert.deepEqual(snapshot(here.folder()), here.before);
});

test("a rename that fails is rolled back", async (t) => {
  const here = await beforeUpgrade(t);
  const { stderr } = await here.cli(["install", "tool"], faultAtRename(10, 'throw new Error("EBUSY")'));
  assert.match(stderr, /EBUSY/);
  assert.deepEqual(snapshot(here.folder()), here.before);
});

test("after a kill at any rename no mixed install is found, and the next installer restores the earlier one", async (t) => {
  const here = await beforeUpgrade(t);
  const broken = () => here.offer(TWO, { version: "2.0.0", serve: ONE });
  for (let n = 1; ; n++) {
    here.offer(TWO, { version: "2.0.0" });
    const { signal, exitCode } = await here.cli(["install", "tool"], faultAtRename(n, "process.kill(process.pid, 9)"));
    if (exitCode === 0) return assert.ok(n > 10);
    assert.equal(signal, "SIGKILL");
    const { tool, "lib/old": old, "lib/new": fresh, "shape/inner": inner, shape } = filesIn(here.folder());
    if (tool) assert.deepEqual([old, shape, fresh, inner].filter((text) => text !== undefined).length, 2);
    if (tool) assert.ok(tool === "one" ? old && !fresh : fresh && inner);

    utimesSync(join(here.folder(), ".subagent-lock"), 0, 0);
    broken();
    await assert.rejects(here.install(), { code: "checksum_mismatch" });
    assert.deepEqual(snapshot(here.folder()), here.before);
  }
});

test("parallel installers take turns, and only the first downloads", async (t) => {
  const here = await site(t);
  let release;
  const gate = new Promise((resolve) => {
    release = resolve;
  });
  here.offer(ONE, { serve: (request, response) => gate.then(() => send(request, response, ONE)) });
  const first = here.cli(["install", "tool", "--json"]);
  await eventually(() => here.downloads().length === 1);
  const waiting = new Set();
  const onProgress = (n) => (step) => step.type === "waiting" && waiting.add(n);
  const others = [1, 2].map((n) => here.install({ onProgress: onProgress(n) }));
  await assert.rejects(here.install({ signal: AbortSignal.timeout(300) }), { code: "cancelled" });
  await eventually(() => waiting.size === 2);
  release();
  assert.equal(JSON.parse((await first).stdout).status, "installed");
  assert.deepEqual(
    (await Promise.all(others)).map(({ status }) => status),
    ["up_to_date", "up_to_date"],
  );
  assert.equal(here.downloads().length, 1);
  assert.equal(readFileSync(join(here.folder(), "tool"), "utf8"), "one");
});

test("a copy from before an agent had a name is found under its registry id, and upgraded there", async (t) => {
  const here = await site(t);
  here.offer(ONE, { id: "qwen-code" });
  await here.install({ dir: here.folder("qwen-code") }, "qwen-code");
  for (const name of ["qwen", "qwen-code"]) {
    const [{ agent, source, version }] = JSON.parse((await here.cli(["doctor", name, "--json"])).stdout);
    assert.deepEqual([agent, source, version], ["qwen", here.folder("qwen-code"), "1.0.0"]);
  }
  here.offer(TWO, { id: "qwen-code", version: "2.0.0" });
  const { dir, previousVersion } = await here.install({}, "qwen");
  assert.deepEqual([dir, previousVersion, existsSync(here.folder("qwen"))], [here.folder("qwen-code"), "1.0.0", false]);
});
