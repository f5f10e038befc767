import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { createWorktree, openWorktree, run } from "acp-subagents";
import { scriptedAgent } from "acp-subagents/testing";
import { subagent } from "../support/sandbox.js";
import { kept, read, repository, work } from "./repository.js";

const PACKAGES = ["outer", "inner", "@shop/near", "@shop/far", "beside"];

/** A workspace with packages at two depths, links of each kind to its own code, and a launcher that names its path. */
function monorepo() {
  const repo = repository({
    ".gitignore": "node_modules/\n.env*\n.venv\ndist\n",
    "lib/index.js": 'module.exports = "old";',
    "app/show.js": `console.log(${JSON.stringify(PACKAGES)}.map((name) => require(name)).join());`,
  });
  repo.write({
    "node_modules/outer/index.js": 'module.exports = "outer";',
    "app/node_modules/inner/index.js": 'module.exports = "inner";',
    "../beside/index.js": 'module.exports = "beside";',
    "node_modules/.bin/where": `#!/bin/sh\necho ${repo.cwd}/lib`,
    ".env": "A=1",
  });
  mkdirSync(join(repo.cwd, "node_modules/@shop"));
  symlinkSync("../../lib", join(repo.cwd, "node_modules/@shop/near"));
  symlinkSync(join(repo.cwd, "lib"), join(repo.cwd, "node_modules/@shop/far"));
  symlinkSync("../../beside", join(repo.cwd, "node_modules/beside"));
  return repo;
}

const CHANGE = `echo 'module.exports = "new";' | tee lib/index.js node_modules/outer/index.js; rm -r app/node_modules/inner/*; echo 'module.exports = "mine";' > app/node_modules/inner/index.js`;
const SHOWS_NEW = `test "$(node app/show.js)" = new,mine,new,new,beside && test "$(sh node_modules/.bin/where)" = "$PWD/lib"`;

describe("installed dependencies", { concurrency: 2 }, () => {
  for (const [how, request] of Object.entries({
    "in the sandbox": { allow: "workspace" },
    "with no sandbox": { allow: "all" },
  })) {
    test(`resolve to the worktree's code, keep what the agent did to them, and spare the caller's: ${how}`, async () => {
      const repo = monorepo();
      const first = await work(repo.cwd, [{ run: CHANGE }], { ...request, check: SHOWS_NEW, checkRetries: 0 });
      assert.deepEqual([first.error, first.changedFiles], [undefined, [join(kept(first).path, "lib/index.js")]]);
      const again = { ...request, worktree: kept(first), check: SHOWS_NEW, checkRetries: 0 };
      assert.equal((await work(repo.cwd, [], again)).error, undefined);
      assert.equal(String(execFileSync("node", ["app/show.js"], repo)), "outer,inner,old,old,beside\n");
      const { stdout: cwd } = await subagent(["worktree", "open", kept(first).id]);
      execSync(SHOWS_NEW, { cwd, env: { PATH: process.env.PATH } });
      await (await openWorktree(kept(first))).discard();
      assert.deepEqual(
        readdirSync(join(kept(first).path, "..")).filter((name) => name.includes(kept(first).id)),
        [],
      );
    });
  }

  test("are there for the host too, in a worktree made ahead and for a check that is a function", async () => {
    const repo = monorepo();
    const show = (cwd) => String(execFileSync("node", ["app/show.js"], { cwd })).trim();
    assert.equal(show((await createWorktree({ cwd: repo.cwd })).path), "outer,inner,old,old,beside");
    const check = ({ cwd }) => assert.equal(show(cwd), "new,mine,new,new,beside");
    assert.equal((await work(repo.cwd, [{ run: CHANGE }], { allow: "workspace", check })).error, undefined);
    const bare = await createWorktree({ cwd: repo.cwd, dependencies: false });
    assert.equal(existsSync(join(bare.path, "node_modules")), false);
  });

  test("are no work: they keep no worktree, and enter no diff even if git stops ignoring them", async () => {
    const repo = monorepo();
    const worktree = { copy: [".env"] };
    assert.equal((await work(repo.cwd, [{ run: "touch node_modules/cache" }], { worktree })).worktree, undefined);
    const result = await work(repo.cwd, [{ run: "rm .gitignore" }], { worktree });
    assert.deepEqual(result.changedFiles, [join(kept(result).path, ".gitignore")]);
  });

  test("that cannot be copied are left out, and the run goes on", async () => {
    const { cwd, write } = monorepo();
    write({ "../bin/cp": "#!/bin/sh\necho No space left >&2; exit 1" });
    chmodSync(join(cwd, "../bin/cp"), 0o755);
    const args = ["run", "custom", "--command", scriptedAgent().commandLine, "--allow", "all", "--worktree", "go"];
    const { exitCode, stderr } = await subagent(args, { cwd, env: { PATH: `${cwd}/../bin:${process.env.PATH}` } });
    assert.deepEqual([exitCode, /node_modules could not be copied.*No space left/.test(stderr)], [0, true]);
  });

  test("come first on PATH, and the caller's active virtualenv is not on it", async () => {
    const { cwd, write } = monorepo();
    write({ ".venv/pyvenv.cfg": "", ".venv/bin/callers-own": "" });
    for (const file of ["node_modules/.bin/where", ".venv/bin/callers-own"]) chmodSync(join(cwd, file), 0o755);
    const env = { PATH: `${cwd}/.venv/bin:${cwd}/node_modules/.bin:${process.env.PATH}`, PYTHONPATH: join(cwd, "lib") };
    const check = 'test "$(where) $PYTHONPATH" = "$PWD/lib $PWD/lib" && ! command -v callers-own';
    for (const worktree of [true, { setup: check }]) {
      assert.equal((await work(cwd, [], { allow: "workspace", env, check, worktree })).error, undefined);
    }
  });

  test("leave out a virtualenv, and say so", async () => {
    const repo = monorepo();
    repo.write({ ".venv/pyvenv.cfg": "", "py/env/pyvenv.cfg": "", "py/env/.gitignore": "*\n", "py/a.py": "" });
    const { notices, path } = await createWorktree({ cwd: repo.cwd });
    assert.deepEqual(
      notices.map((text) => text.split(" is an environment")[0]),
      [".venv", "py/env"],
    );
    assert.equal(existsSync(join(path, ".venv")), false);
  });
});

describe("a new worktree", { concurrency: 2 }, () => {
  test("gets the ignored files that `copy` and .worktreeinclude name, however that file was saved", async () => {
    const repo = monorepo();
    repo.write({
      ".worktreeinclude": "\ufeff.env\r\n\r\n# Local\r\ndist/keep.json\r\n",
      "app/.env": "B=2",
      ".env.prod": "",
    });
    repo.write({
      "dist/keep.json": "{}",
      "dist/other.js": "",
      "lib/dist/a.js": "built",
      "node_modules/outer/.env": "",
    });
    const { path, notices } = await createWorktree({ cwd: repo.cwd, copy: ["./lib/dist"] });
    const files = [".env", "app/.env", "dist/keep.json", "lib/dist/a.js", ".env.prod", "dist/other.js"];
    assert.deepEqual([files.filter((name) => existsSync(join(path, name))), notices], [files.slice(0, 4), []]);
    assert.match(
      (await createWorktree({ cwd: monorepo().cwd, copy: [".evn"] })).notices.join(),
      /No untracked file matches/,
    );
  });

  test("is kept if the agent has edited a copied file", async () => {
    const result = await work(monorepo().cwd, [{ run: "echo B=2 >> .env" }], { worktree: { copy: [".env"] } });
    assert.equal(read(kept(result).path, ".env"), "A=1B=2\n");
  });

  test("runs `setup` first, whose changes are not the agent's, and whose failure leaves nothing", async () => {
    const repo = monorepo();
    const worktree = { setup: "node app/show.js > lock.txt && mkdir dist && touch dist/a.js" };
    assert.equal((await work(repo.cwd, [], { worktree, check: "grep outer lock.txt dist/a.js" })).worktree, undefined);
    const result = await work(repo.cwd, [{ write: "b.txt" }], { worktree, apply: true });
    assert.deepEqual([result.changedFiles, result.notices], [[join(repo.cwd, "b.txt")], []]);

    const agent = scriptedAgent();
    const { error } = await run(agent, { prompt: "go", cwd: repo.cwd, worktree: { setup: "echo Broken >&2; exit 4" } });
    assert.match(error?.message ?? "", /exited with code 4:\nBroken/);
    assert.deepEqual([agent.processes(), repo.branches()], [[], ["main"]]);
  });
});
