import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import which from "which";
import { doctor, install, login, run } from "../dist/index.js";
import { agyServer, scriptedAgent } from "../dist/testing.js";
import { zip } from "../test/install/support/archives.js";
import { npmRegistry } from "../test/install/support/npm-registry.js";
import { site } from "../test/install/support/registry.js";
import { ROOT } from "../test/support/sandbox.js";
import { realAgent } from "./support/real-agent.js";

const SCRIPTS = {
  "install-agy-acp.sh": [await which("sh")],
  "install-agy-acp.ps1": [await which("pwsh"), "-NoProfile", "-File"],
};
const QUIET_POWERSHELL = { POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };

/** An empty HOME, a key, and a registry that offers the stand-in as Google packs its server. */
async function bareMachine(t) {
  const here = await site(t);
  agyServer({ steps: "A first answer" }).writeInto(here.tmp);
  const files = ["agy_acp_server.par", "localharness_external"];
  here.offer(zip(files.map((path) => ({ path, data: readFileSync(join(here.tmp, path)) }))), {
    id: "antigravity-acp",
    cmd: "./agy_acp_server.par",
    args: process.platform === "linux" ? ["--uid="] : [],
  });
  Object.assign(here.env, QUIET_POWERSHELL, { GEMINI_API_KEY: "s3cr3t" });
  const script = (root, name, args = [], env = {}) => {
    const [shell, ...flags] = SCRIPTS[name];
    const options = { cwd: here.cwd, env: { ...here.env, ...env }, input: "", reject: false };
    return execa(shell, [...flags, join(root, "scripts", name), ...args], options);
  };
  return { ...here, script };
}

test("by library: install, login and a turn", async (t) => {
  const { env, cwd } = await bareMachine(t);
  const state = async () => (await doctor("agy", { env }))[0].state;
  assert.equal(await state(), "not_installed");
  await install("agy", { env });
  assert.equal(await state(), "signed_out");
  await login("agy", { env });
  assert.equal(await state(), "ready");
  assert.equal((await run("agy", { prompt: "Hi", cwd, env })).text, "A first answer");
});

test("`run --install` needs only the key, and keeps stdout for the answer", async (t) => {
  const here = await bareMachine(t);
  const { exitCode, stdout, stderr } = await here.cli(["run", "--install", "agy", "Hi"]);
  assert.deepEqual([exitCode, stdout], [0, "A first answer"], stderr);
  assert.match(stderr, /Installed agy.*Selected gemini-api-key/s);

  const keyless = await bareMachine(t);
  const refused = await keyless.cli(["run", "--install", "agy", "Hi"], { env: { GEMINI_API_KEY: undefined } });
  assert.deepEqual([refused.exitCode, /subagent login agy/.test(refused.stderr)], [3, true]);
});

test("the shell script passes shellcheck", async () => {
  await execa("shellcheck", [join(ROOT, "scripts", "install-agy-acp.sh")]);
});

for (const name of Object.keys(SCRIPTS)) {
  test(`${name} from the installed package: install, login and a turn`, async (t) => {
    const here = await bareMachine(t);
    const root = join(here.root, "with space", "node_modules", "acp-subagents");
    const listing = await execa("npm", ["pack", "--dry-run", "--json", "--ignore-scripts"], { cwd: packageCopy(here) });
    for (const { path } of JSON.parse(listing.stdout)[0].files) cpSync(join(ROOT, path), join(root, path));
    symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"));

    const installed = await here.script(root, name);
    assert.equal(installed.exitCode, 0, installed.stderr);
    assert.equal((await here.cli(["login", "agy"])).exitCode, 0);
    assert.equal((await here.cli(["run", "agy", "Hi"])).stdout, "A first answer");

    const elsewhere = await here.script(root, name, ["--dir", "my agents", "--json"]);
    assert.equal(JSON.parse(elsewhere.stdout).dir, join(here.cwd, "my agents"));
    assert.equal((await here.script(root, name, ["--no-such-option"])).exitCode, 2);
  });

  test(`${name} builds a fresh clone first`, async (t) => {
    const here = await bareMachine(t);
    const [clone, bin] = [join(here.root, "clone"), join(here.root, "bin")];
    for (const path of ["src", "scripts", "package.json", "package-lock.json", "tsconfig.json"]) {
      cpSync(join(ROOT, path), join(clone, path), { recursive: true });
    }
    // Only `npm ci` is played, as it would leave loopback. The build is real.
    const npm = `[ "$1" = ci ] && exec ln -s "${ROOT}/node_modules" node_modules\nexec "${await which("npm")}" "$@"`;
    mkdirSync(bin);
    writeFileSync(join(bin, "npm"), `#!/bin/sh\n${npm}\n`, { mode: 0o755 });
    const env = { PATH: `${bin}:${process.env.PATH}`, npm_config_update_notifier: "false" };
    const { exitCode, stdout, stderr } = await here.script(clone, name, ["--json"], env);
    assert.equal(exitCode, 0, stderr);
    assert.equal(JSON.parse(stdout).status, "installed");
    assert.ok(existsSync(join(here.folder("agy"), "localharness_external")));
  });

  test(`${name} says when Node is missing`, async (t) => {
    const here = await bareMachine(t);
    // What a wrapper script around PowerShell may need.
    for (const tool of ["dirname", "readlink"]) symlinkSync(await which(tool), join(here.cwd, tool));
    const { exitCode, stderr } = await here.script(ROOT, name, [], { PATH: here.cwd });
    assert.deepEqual([exitCode, /Node\.js is missing.*nodejs\.org/.test(stderr)], [1, true], stderr);
  });
}

/** The package without its `prepare` script, which `npm pack` would run, rebuilding dist under the other tests. */
function packageCopy({ root }) {
  const copy = join(root, "package");
  for (const path of ["dist", "scripts"]) cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  writeFileSync(join(copy, ".npmrc"), "update-notifier=false\n");
  return copy;
}

test("real Gemini CLI installs from an npx entry, and answers", async (t) => {
  const [here, gemini] = [await site(t), await realAgent("gemini", () => ({ hi: [{ text: "Installed and well." }] }))];
  t.after(gemini.close);
  const pinned = join(ROOT, "e2e", "node_modules", "@google", "gemini-cli");
  const { version } = JSON.parse(readFileSync(join(pinned, "package.json"), "utf8"));
  const npm = await npmRegistry(t, [pinned]);
  here.list("gemini", version, { npx: { package: `@google/gemini-cli@${version}`, args: ["--acp"] } });
  const env = { ...gemini.env, ...npm.env, PATH: process.env.PATH };

  const { dir } = await install("gemini", { registry: here.registry, env });
  const [found] = await doctor("gemini", { env, deep: true });
  assert.deepEqual([found.state, found.source, found.version], ["ready", dir, version]);
  const result = await run("gemini", { prompt: "[[hi]]", cwd: gemini.cwd, env });
  assert.equal(result.text, "Installed and well.", result.error?.message);
});

test("a uvx entry installs with real uv, and runs after its environment has moved", async (t) => {
  const here = await site(t);
  const { command } = scriptedAgent("From Python");
  const wheel = {
    "py_agent.py": `import os\ndef main():\n    command = ${JSON.stringify(command)}\n    os.execv(command[0], command)\n`,
    "py_agent-1.2.dist-info/METADATA": "Metadata-Version: 2.1\nName: py-agent\nVersion: 1.2\n",
    "py_agent-1.2.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "py_agent-1.2.dist-info/entry_points.txt": "[console_scripts]\npy-agent = py_agent:main\n",
    "py_agent-1.2.dist-info/RECORD": "",
  };
  const entries = Object.entries(wheel).map(([path, data]) => ({ path, data }));
  writeFileSync(join(here.tmp, "py_agent-1.2-py3-none-any.whl"), zip(entries));
  here.list("py-agent", "1.2.0", { uvx: { package: "py-agent==1.2" } });
  const env = { ...here.env, UV_OFFLINE: "1", UV_FIND_LINKS: here.tmp, UV_PYTHON_DOWNLOADS: "never" };
  await install("py-agent", { env });
  assert.equal((await run("py-agent", { prompt: "Hi", cwd: here.cwd, env })).text, "From Python");
  assert.equal((await install("py-agent", { env })).status, "up_to_date");
  assert.equal((await install("py-agent", { env, force: true })).status, "installed");
});
