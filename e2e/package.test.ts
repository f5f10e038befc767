import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { npmRegistry } from "../test/install/support/npm-registry.js";
import { ROOT, sandbox } from "../test/support/sandbox.js";

const CHECKERS = join(ROOT, "e2e", "node_modules", ".bin");
const MAX_TARBALL_BYTES = 1_500_000;

/** What a user's program does with the installed package: the library, the test kit, the bridge and its hook. */
const PROGRAM = `
  import assert from "node:assert/strict";
  import { existsSync } from "node:fs";
  import { agyCli, run } from "acp-subagents";
  import { agyCommand, scriptedAgent } from "acp-subagents/testing";

  const checked = await run(scriptedAgent('{"n": 1}'), { prompt: "go", schema: { type: "object" } });
  assert.deepEqual(checked.output, { n: 1 });
  const { binary } = agyCommand({ steps: [{ write: "made.txt" }, { run: "echo no" }, "ok"] });
  const bridged = await run(agyCli({ binary }), { prompt: "go", allow: "edit" });
  assert.deepEqual([bridged.text, bridged.denials.length, existsSync("made.txt")], ["ok", 1, true]);
`;

/** A repository of the working tree's files. It has no lock file, whose digests the loopback registry would not match. */
async function repository() {
  const { cwd } = sandbox();
  const { stdout } = await execa("git", ["ls-files", "--cached", "--others", "--exclude-standard"], {
    cwd: ROOT,
    lines: true,
  });
  for (const file of stdout) if (file !== "package-lock.json") cpSync(join(ROOT, file), join(cwd, file));
  const git = (...args) =>
    execa("git", ["-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], { cwd });
  await git("init");
  await git("add", ".");
  await git("commit", "-m", "The package");
  return cwd;
}

test("the package", async (t) => {
  const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
  const registry = await npmRegistry(
    t,
    Object.keys(packages)
      .filter(Boolean)
      .map((path) => join(ROOT, path)),
  );
  const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_update_notifier: "false" };
  const npmEnv = { ...registry.env, ...quiet, POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };
  const source = await repository();
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  const { stdout } = await execa("npm", ["pack", "--silent"], { cwd: source, env: npmEnv });
  const tarball = join(source, stdout.split("\n").at(-1));

  await t.test("is small, and passes publint and are-the-types-wrong", async () => {
    assert.ok(statSync(tarball).size < MAX_TARBALL_BYTES, `${statSync(tarball).size} bytes`);
    await execa(join(CHECKERS, "publint"), ["run", tarball, "--strict"]);
    await execa(join(CHECKERS, "attw"), [tarball, "--profile", "esm-only", "--no-definitely-typed"]);
  });

  for (const [form, spec] of Object.entries({ "npm pack": tarball, "a git URL": `git+${pathToFileURL(source)}` })) {
    await t.test(`installs from ${form} and runs`, async () => {
      const cwd = join(sandbox().cwd, "my app");
      mkdirSync(cwd);
      writeFileSync(join(cwd, "package.json"), "{}");
      writeFileSync(join(cwd, "program.mjs"), PROGRAM);
      const inApp = execa({
        cwd,
        stdin: "ignore",
        env: { ...npmEnv, PATH: dirname(process.execPath) + delimiter + process.env.PATH },
      });
      await inApp("npm", ["install", spec]);
      await inApp("node", ["program.mjs"]);

      const subagent = join(cwd, "node_modules", ".bin", "subagent");
      const agent = `node "${join(ROOT, "bench", "flood-agent.mjs")}"`;
      assert.equal((await inApp(subagent, ["run", "custom", "--command", agent, "hi"])).stdout, "ok");
      const { exitCode, stderr } = await inApp({ reject: false })(subagent, [
        "worker",
        "--temporal",
        new URL(registry.origin).host,
      ]);
      assert.deepEqual(
        [exitCode, /^subagent: Temporal's .* npm install @temporalio.*$/.test(stderr)],
        [2, true],
        stderr,
      );
      const script = join(cwd, "node_modules", "acp-subagents", "scripts", "install-agy-acp");
      for (const [program, ...args] of [[`${script}.sh`], ["pwsh", "-NoProfile", "-File", `${script}.ps1`]]) {
        assert.match((await inApp(program, [...args, "--help"])).stdout, /^Usage: subagent install/);
      }
    });
  }
});

test("the workflow passes actionlint", async () => {
  await execa("actionlint", [join(ROOT, ".github", "workflows", "ci.yml")]);
});

test("no file, export or dependency is unused", async () => {
  const { stdout, stderr, exitCode } = await execa(join(CHECKERS, "knip"), { cwd: ROOT, reject: false });
  assert.equal(exitCode, 0, stdout + stderr);
});
