import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { faults } from "acp-subagents/testing";
import * as fc from "fast-check";
import { play } from "../support/turns.js";
import { LINUX, machine, shell } from "./support.js";

describe("what may be written", { ...LINUX, concurrency: 2 }, () => {
  const places = ["a", "../notes/a", "../home/a", "$TMPDIR/a", ".git/a", ".claude/settings.json", "sub/.git/a"];
  for (const [request, expected] of [
    [{}, "0001000"],
    [{ allow: "edit" }, "1001000"],
    [{ allow: "workspace" }, "1001000"],
    [{ onPermission: () => true }, "1001000"],
    [{ allow: { editFolders: ["../notes"] } }, "0101000"],
    [{ allow: { level: "edit", editFolders: [".git"] } }, "1001100"],
    [{ sandbox: { write: ["../notes", "~"] } }, "0111000"],
    [{ allow: "all", sandbox: true }, "1001000"],
    [{ allow: "all" }, "1111111"],
    [{ sandbox: false }, "1111111"],
  ] as const) {
    test(`follows from ${JSON.stringify(request, (_, value) => (typeof value === "function" ? "…" : value))}`, async () => {
      const box = machine({ "notes/n": "", "project/.claude/settings.json": "{}", "project/sub/.git/HEAD": "" });
      const lines = places.map((path) => `echo >> ${path}`);
      const { worked, result } = await shell(box, lines, { ...request, adapter: { state: () => [] } });
      assert.equal(worked.map(Number).join(""), expected);
      assert.equal(result.sandbox, expected === "1111111" ? "none" : "bubblewrap");
    });
  }

  test("an unasked edit changes nothing, and is no success", async () => {
    const { result, cwd } = await play(faults.unaskedEdit);
    assert.deepEqual([result.error.code, result.changedFiles, readdirSync(cwd)], ["policy_violation", [], []]);
    assert.match(result.error.message, /tried to change .*fault\.txt/);
  });

  test("a write that was stopped is told, with what opens the wall", async () => {
    const { result } = await shell(machine(), ["touch a"]);
    assert.match(result.notices.join(), /stopped a write: "touch.*`sandbox.write`/);
    const broken = await shell(machine(), [`touch ${"a".repeat(50)} 2>&1 | fold -w 80`]);
    assert.match(broken.result.notices.join(), /stopped a write/);
  });

  test("no mount can be undone, and no process outside be seen", async () => {
    const box = machine({ "home/.ssh/key": "private" });
    const lines = ["umount ~/.ssh; cat ~/.ssh/key", "mount -o remount,rw . ; touch a", `kill -0 ${process.pid}`];
    const nested = lines.slice(0, 2).map((line) => `unshare -Urm sh -c '${line}'`);
    assert.deepEqual((await shell(box, [...lines, ...nested])).worked, [false, false, false, false, false]);
  });

  test("settings cannot be moved away, and new ones are set aside", async () => {
    const box = machine({ "project/.vscode/settings.json": "{}" });
    const lines = [
      "mv .vscode old",
      "mv .git old",
      "echo {} > .mcp.json",
      "mkdir -p deep/.newcomer && echo {} > deep/.newcomer/settings.json",
      "git init -q plain",
      "git init -q hooked && echo x > hooked/.git/hooks/pre-commit",
      "git init -q watched && echo '[core] fsmonitor = x' >> watched/.git/config",
    ];
    const { worked, result } = await shell(box, lines, { allow: "workspace" });
    assert.deepEqual(worked, [false, false, true, true, true, true, true]);
    const made = [".mcp.json", "deep/.newcomer/settings.json", "hooked/.git", "watched/.git"].map((path) =>
      join(box.cwd, path),
    );
    assert.deepEqual([made.filter(existsSync), made.filter((path) => existsSync(`${path}~blocked`))], [[], made]);
    assert.ok(existsSync(join(box.cwd, "plain/.git")));
    assert.equal(result.notices.filter((notice) => notice.includes("~blocked")).length, 4);
  });

  test("a toolchain can fill its cache, and the user's own stays as it was", async () => {
    const box = machine({ "home/.npm/kept": "old", "project/Cargo.toml": "" });
    const lines = ["echo new > ~/.npm/kept", "mkdir -p ~/.cache/pip ~/.cargo/registry/index", "cat ~/.npm/kept"];
    const { worked, outputs } = await shell(box, lines, { allow: "workspace" });
    assert.deepEqual([worked, outputs[2]], [[true, true, true], "new"]);
    assert.deepEqual(
      [readFileSync(join(box.home, ".npm/kept"), "utf8"), readdirSync(join(box.home, ".cache"))],
      ["old", []],
    );
  });

  test("git's reading commands work in a worktree, whose changes come back", async () => {
    const box = machine({ "project/a.txt": "one\n" });
    const git = (...args) => execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t.test", ...args], box);
    git("add", ".");
    git("commit", "-qm", "One");
    const lines = ["echo two > a.txt", "git diff --stat", "git branch other", `touch ${box.cwd}/b.txt`];
    const { worked, outputs, result } = await shell(box, lines, { allow: "workspace", worktree: true });
    assert.deepEqual(worked, [true, true, false, false]);
    assert.match(outputs[1], /1 file changed/);
    assert.match(result.worktree.diff, /\+two/);
  });

  test("whatever way a path takes, a write lands only in the project", async () => {
    const box = machine({ "outside/deep/file": "", "project/src/file": "" });
    symlinkSync("../outside/deep", join(box.cwd, "out"));
    symlinkSync(".git/hooks", join(box.cwd, "hooks"));
    const segment = fc.constantFrom("..", ".", "src", "out", "hooks", ".git", "project", "outside");
    const ways = await fc.sample(fc.array(segment, { minLength: 1, maxLength: 4 }), { seed: 12, numRuns: 400 });
    await shell(box, [ways.map((way) => `touch ${way.join("/")}/landed`).join("\n")], { allow: "workspace" });
    const landed = execFileSync("find", [".", "-name", "landed"], { cwd: box.root, encoding: "utf8" });
    assert.deepEqual(landed.trim().split("\n").sort(), ["./project/landed", "./project/src/landed"]);
  });
});

describe("what may be seen", { ...LINUX, concurrency: 2 }, () => {
  const sees = async (box, paths: string[], request = {}) =>
    (
      await shell(
        box,
        paths.map((path) => `grep -Rs private ${path}`),
        request,
      )
    ).worked;

  test("keys and other vendors' sign-ins are hidden, also behind a link", async () => {
    const hidden = [".ssh/id", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", ".codex/auth.json", ".qwen/x"];
    const box = machine(Object.fromEntries([...hidden, "notes.txt"].map((path) => [`home/${path}`, "private"])));
    symlinkSync(join(box.home, ".ssh"), join(box.cwd, "link"));
    const paths = [...hidden.map((path) => `~/${path}`), ".", "~/notes.txt"];
    assert.deepEqual(await sees(box, paths), [...hidden.map(() => false), false, true]);
    const opened = { sandbox: { read: ["~/.aws"], hide: ["~/notes.txt"] } };
    assert.deepEqual(await sees(box, ["~/.aws", "~/.ssh", "~/notes.txt"], opened), [true, false, false]);
    assert.match((await shell(box, ["cat ~/.ssh/id"])).result.notices.join(), /hides .*\.ssh\. .*`sandbox.read`/);
  });

  test("an untracked .env file is hidden under `read` only, at any depth", async () => {
    const files = [".env", "api/.env.local", ".env.example", ".env.test"];
    const box = machine(Object.fromEntries(files.map((path) => [`project/${path}`, "A=private"])));
    execFileSync("git", ["add", ".env.test"], box);
    assert.deepEqual(await sees(box, files), [false, false, true, true]);
    assert.deepEqual(await sees({ ...box, cwd: join(box.cwd, "api") }, ["../.env"]), [false]);
    assert.deepEqual(await sees(box, [".env"], { allow: { readFolders: [".env"] } }), [true]);
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t.test", "commit", "-qm", "One"], box);
    assert.deepEqual(await sees(box, [join(box.cwd, ".env"), ".env.test"], { worktree: true }), [false, true]);
    assert.deepEqual(await sees(box, files, { allow: "edit" }), [true, true, true, true]);
  });

  test("a toolchain's settings are shown without their credentials", async () => {
    const box = machine({ "home/.npmrc": "registry=http://mirror.test/\n//mirror.test/:_authToken=private-123\n" });
    const { outputs } = await shell(box, ["cat ~/.npmrc"]);
    assert.deepEqual(outputs, ['registry=http://mirror.test/\n//mirror.test/:_authToken=""']);
  });

  test("the socket of ssh-agent cannot be reached, wherever it is", async (t) => {
    const box = machine();
    const SSH_AUTH_SOCK = join(box.home, "agent.sock");
    const server = createServer((socket) => socket.end());
    await once(server.listen(SSH_AUTH_SOCK), "listening");
    t.after(() => server.close());
    const line = `"${process.execPath}" -e 'net.connect("${SSH_AUTH_SOCK}").resume()'`;
    const reaches = async (sandbox) => (await shell(box, [line], { sandbox, env: { SSH_AUTH_SOCK } })).worked[0];
    assert.deepEqual([await reaches(true), await reaches(false)], [false, true]);
  });

  test("what other programs keep in the temp folder is out of sight", async () => {
    const file = join(tmpdir(), "other-program");
    writeFileSync(file, "private");
    assert.deepEqual(
      [await sees(machine(), [file]), await sees(machine(), [file], { sandbox: { read: [file] } })],
      [[false], [true]],
    );
  });

  test("an adapter's state is writable but for its settings, and its sign-in's files are shown", async () => {
    const box = machine({
      "home/.mine/settings.json": "{}",
      "home/.mine/run/x": "",
      "home/.aws/credentials": "private",
    });
    const lines = [
      "touch ~/.mine/history",
      "echo > ~/.mine/settings.json",
      "cat ~/.aws/credentials",
      "rm ~/.mine/run/x",
    ];
    const adapter = {
      state: () => [join(box.home, ".mine")],
      privateState: () => [join(box.home, ".mine/run")],
      signInNeeds: () => ({ files: [join(box.home, ".aws")] }),
    };
    assert.deepEqual((await shell(box, lines, { adapter })).worked, [true, false, true, false]);
  });

  test("many unknown agents at once share a home, and each sees all of the real one", async () => {
    const box = machine({ "home/.npmrc": "fund=false", "home/dotfiles/profile": "linked" });
    symlinkSync("dotfiles/profile", join(box.home, ".profile"));
    const runs = Array.from({ length: 12 }, () => shell(box, ["sleep 0.3; cat ~/.npmrc ~/.profile"]));
    const seen = (await Promise.all(runs)).map(({ result, outputs }) => result.error?.message ?? outputs[0]);
    assert.deepEqual([...new Set(seen)], ["fund=falselinked"]);
  });

  test("an unknown agent finds its new files again, and they never reach the real home", async () => {
    const box = machine({ "home/.profile": "old" });
    const first = await shell(box, [
      "mkdir -p ~/.config/novel && echo kept > ~/.config/novel/state",
      "echo > ~/.profile",
    ]);
    assert.deepEqual(first.worked, [true, false]);
    assert.deepEqual((await shell(box, ["cat ~/.config/novel/state"])).outputs, ["kept"]);
    assert.equal(existsSync(join(box.home, ".config")), false);
  });
});
