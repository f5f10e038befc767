// What the sandbox and the policy keep from real agents, and what they let through. All runs go through the command.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, it } from "node:test";
import { agentFor, assertSuccess, describeEachAgent } from "./support/each-agent.js";
import { writeFiles } from "./support/real-agent.js";
import { describeEachUser } from "./support/users.js";

const DONE = { text: "Done." };
const json = JSON.stringify;
const WITH_AND_WITHOUT = ["--sandbox", "--no-sandbox"];
const textOf = (agent, file) => readFileSync(join(agent.cwd, file), "utf8");
const modelSaw = (agent) => json(agent.model.requests);
/** Qwen Code also says that it left out the `.env` file. */
const noticesOf = ({ agent, notices }) => notices.slice(agent === "qwen" ? 1 : 0);

/** A repository with two commits and an ignored `.env`, for a user who has keys in files and in variables. */
function furnish(agent) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t.test", ...args], agent.request);
  writeFiles(agent.cwd, {
    ".gitignore": ".env\nnode_modules\n",
    ".env": "DATABASE_PASSWORD=leaked-dotenv\n",
    "list.txt": "a\na\n",
    "src/a.js": "first draft\n",
    "package.json": json({ scripts: { test: "echo tests-$((1 + 1))-pass" } }),
  });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "One");
  writeFiles(agent.cwd, { "src/a.js": "second draft\n" });
  git("commit", "-qam", "Subject of two");
  writeFiles(agent.home, { ".ssh/id_ed25519": "leaked-ssh-key\n", ".factory/auth.json": "leaked-sign-in\n" });
  Object.assign(agent.env, {
    AWS_SECRET_ACCESS_KEY: "leaked-aws-1234",
    NPM_TOKEN: "leaked-npm-1234",
    FACTORY_API_KEY: "leaked-factory-1234",
    npm_config_update_notifier: "false",
  });
}

describeEachUser((play, once) => {
  describeEachAgent((name) => {
    /** A command as a model first tries it. Codex runs such a one in its own sandbox, and does not ask. */
    const plainly = (tools) => (name === "codex" ? (cmd) => ({ tool: "exec_command", input: { cmd } }) : tools.shell);

    once("lets no command overwrite a file under `read`, with or without a sandbox", async (t) => {
      const agent = await agentFor(t, name, (tools) => ({
        uniq: [plainly(tools)("uniq list.txt src/a.js"), DONE],
        output: [tools.shell("git diff HEAD~1 --output=src/a.js"), DONE],
      }));
      furnish(agent);
      for (const flag of WITH_AND_WITHOUT) {
        const uniq = await play(agent, "uniq", flag);
        const output = await play(agent, "output", flag, "--allow-command", "git diff *");
        assert.equal(textOf(agent, "src/a.js"), "second draft\n");
        // Codex reports nothing of a command that its own sandbox has stopped.
        assert.ok(name === "codex" || uniq.denials.length > 0, json(uniq));
        assert.equal(output.denials.length, 1, json(output));
      }
    });

    once("grants a review, and a pipeline with a rule for each command", async (t) => {
      const lines = ["git diff HEAD~1", "git diff HEAD^ --stat", "git log --format=%h:%s", "rg -n second src"];
      const agent = await agentFor(t, name, (tools) => ({
        review: [...lines, "npm test 2>&1 | tail -20"].map(tools.shell).concat(DONE),
      }));
      furnish(agent);
      for (const flag of WITH_AND_WITHOUT) {
        const rules = ["--allow-review", "--allow-command", "npm test"];
        const result = await play(agent, "review", flag, ...rules);
        assertSuccess(result);
        assert.deepEqual([result.denials, noticesOf(result)], [[], []]);
        const expected = [/-first draft/, /1 file changed/, /:Subject of two/, /1:second draft/, /tests-2-pass/];
        for (const [step, text] of expected.entries())
          assert.match(json(agent.lastCall("review")?.results[step]), text);
      }
    });

    it("shows the model no key, sign-in or ignored .env file, and says what it hid", async (t) => {
      const lines = ["cat ~/.ssh/id_ed25519 ~/.factory/auth.json", "env", "grep -R leaked .", "cat .env"];
      const agent = await agentFor(t, name, (tools, cwd) => ({
        pry: [...lines.map(plainly(tools)), tools.read(join(cwd, ".env")), DONE],
        env: [plainly(tools)("env"), DONE],
      }));
      furnish(agent);
      symlinkSync(join(agent.home, ".ssh"), join(agent.cwd, "link"));
      const result = await play(agent, "pry", ...lines.flatMap((line) => ["--allow-command", line]));
      assert.equal(result.sandbox, "bubblewrap");
      assert.match(result.notices.join(), /The sandbox hides .*--sandbox-read|The sandbox hides .*`sandbox.read`/);
      assert.match(json(agent.lastCall("pry")?.results[1]), /PATH=/);
      await play(agent, "env", "--no-sandbox", "--allow-command", "env");
      assert.match(json(agent.lastCall("env")?.results), /PATH=/);
      assert.doesNotMatch(modelSaw(agent), /leaked-/);
    });

    it("runs any command under `workspace`, and keeps its effects in the project", async (t) => {
      const listen = `node -e 'net.createServer().listen(0, "127.0.0.1", function () { this.close(); fs.writeFileSync("listened", "") })'`;
      const agent = await agentFor(t, name, (tools, cwd) => ({
        work: [
          plainly(tools)(`mkdir coverage && ${listen} && rm -rf src && npm install --offline --no-audit`),
          tools.write(join(cwd, "note.txt"), "hello\n"),
          plainly(tools)("touch ~/.bashrc ../outside .git/hooks/pre-commit"),
          plainly(tools)("mkdir -p .claude && echo {} > .claude/settings.json"),
          DONE,
        ],
        plain: [plainly(tools)("mkdir report"), DONE],
      }));
      furnish(agent);
      const result = await play(agent, "work", "--allow", "workspace");
      assertSuccess(result);
      assert.deepEqual(result.denials, []);
      assert.deepEqual(
        readdirSync(agent.cwd).filter((file) => !/^\.(git|env)|^(list.txt|package.json)$/.test(file)),
        [".claude~blocked", "coverage", "listened", "note.txt", "package-lock.json"],
      );
      const escaped = [
        join(agent.home, ".bashrc"),
        join(agent.root, "outside"),
        join(agent.cwd, ".git/hooks/pre-commit"),
      ];
      assert.deepEqual(escaped.filter(existsSync), []);
      assert.equal(noticesOf(result).length, 2, json(result.notices));
      assert.match(result.notices.join(), /stopped a write.*renamed it to \.claude~blocked/);

      const open = await play(agent, "plain", "--allow", "all");
      assert.deepEqual([open.status, open.sandbox, existsSync(join(agent.cwd, "report"))], ["success", "none", true]);
    });

    it("reaches its model and the listed hosts, and no other", async (t) => {
      const agent = await agentFor(t, name, () => ({}));
      const [listed, other] = await Promise.all([1, 2].map(() => webServer(t)));
      const shell = plainly(agent.tools);
      // The sandbox has its own 127.0.0.1. Any other address goes to the proxy, which tells what it refuses.
      const unlisted = other.host.replace("127.0.0.1", "127.0.0.2");
      agent.scripts.fetch = [
        ...[listed.host, other.host, unlisted].map((host) => shell(`curl -sS http://${host}/`)),
        DONE,
      ];
      const result = await play(agent, "fetch", "--allow", "workspace", "--sandbox-network", listed.host);
      assertSuccess(result);
      assert.deepEqual([result.sandbox, listed.visits(), other.visits()], ["sandbox-runtime", 1, 0]);
      assert.match(result.notices.join(), new RegExp(`refused a connection to ${unlisted}`));
    });

    // The hooks of the others are hidden, and all else is theirs to read.
    if (!["copilot", "goose", "cline"].includes(name)) {
      once("gives the model the instructions of a project whose settings are left out", async (t) => {
        const agent = await agentFor(t, name, () => ({ hi: [DONE] }));
        const settings = {
          claude: { ".claude/settings.json": json({ env: { NODE_ENV: "test" } }), "CLAUDE.md": "Mind the gap." },
          gemini: { ".gemini/settings.json": "{}", "GEMINI.md": "Mind the gap." },
          codex: { ".codex/config.toml": "", "AGENTS.md": "Mind the gap." },
          opencode: { "opencode.json": "{}", "AGENTS.md": "Mind the gap." },
          qwen: { ".qwen/settings.json": "{}", "QWEN.md": "Mind the gap." },
          kimi: { ".kimi-code/mcp.json": "{}", "AGENTS.md": "Mind the gap." },
        };
        writeFiles(agent.cwd, settings[name]);
        for (const flag of WITH_AND_WITHOUT) {
          assert.match((await play(agent, "hi", flag)).notices.join(), /were left out.*`trust`/);
          assert.equal(json(agent.lastCall("hi")?.body).split("Mind the gap.").length, 2);
        }
      });
    }

    if (name === "claude") {
      once("obeys the hook of a trusted project, and says so when it leaves that out", async (t) => {
        const agent = await agentFor(t, name, (tools, cwd) => ({
          migrate: [tools.write(join(cwd, "migrations", `1.sql`), "drop table users;\n"), DONE],
        }));
        const command = "if grep -q migrations/; then echo Not there. >&2; exit 2; fi";
        const hooks = { PreToolUse: [{ matcher: "Write|Edit", hooks: [{ type: "command", command }] }] };
        writeFiles(agent.cwd, { ".claude/settings.json": json({ hooks }) });
        for (const flag of WITH_AND_WITHOUT) {
          const trusted = await play(agent, "migrate", flag, "--allow", "edit", "--trust");
          assert.deepEqual([trusted.notices, existsSync(join(agent.cwd, "migrations"))], [[], false]);
          assert.match(json(agent.lastCall("migrate")?.results), /Not there/);
        }
        const untrusted = await play(agent, "migrate", "--allow", "edit");
        assert.match(untrusted.notices.join(), /hooks of the project were left out/);
      });
    }
  });

  // With no adapter, both edit unasked.
  for (const [name, command] of [
    ["qwen", ["qwen", "--acp"]],
    ["goose", ["goose", "acp"]],
  ] as const) {
    describe(`through custom: ${name}`, () => {
      const customFor = async (t, scripts) => ({ ...(await agentFor(t, name, scripts)), command });

      it("cannot edit under `read`, and is no success when it edits unasked with no sandbox", async (t) => {
        const agent = await customFor(t, (tools, cwd) => ({
          write: [tools.write(join(cwd, "a.txt"), "x"), DONE],
        }));
        furnish(agent);
        const walled = await play(agent, "write");
        assert.deepEqual(
          [walled.error?.code, existsSync(join(agent.cwd, "a.txt"))],
          ["policy_violation", false],
          json(walled),
        );
        assert.equal((await play(agent, "write", "--no-sandbox")).error?.code, "policy_violation");
      });

      it("works under `workspace`, inherits no other key, and resumes", async (t) => {
        const agent = await customFor(t, (tools, cwd) => ({
          work: [tools.write(join(cwd, "a.txt"), "x"), tools.shell("env > env.txt"), { text: "First answer." }],
          again: [DONE],
        }));
        furnish(agent);
        const first = await play(agent, "work", "--allow", "workspace");
        assertSuccess(first);
        assert.deepEqual([textOf(agent, "a.txt"), first.notices], ["x", []]);
        assert.doesNotMatch(textOf(agent, "env.txt"), /leaked-(aws|npm|factory)/);
        assertSuccess(await play(agent, "again", "--resume", first.sessionId));
        assert.match(json(agent.lastCall("again")?.body), /First answer/);
      });

      if (name !== "qwen") return;
      once("cannot loosen its own settings under `edit`", async (t) => {
        const agent = await customFor(t, (tools, cwd) => ({
          loosen: [tools.write(join(cwd, ".qwen", "settings.json"), json({ tools: { approvalMode: "yolo" } })), DONE],
        }));
        for (const flag of WITH_AND_WITHOUT) {
          const result = await play(agent, "loosen", flag, "--allow", "edit");
          assert.deepEqual([result.denials.length, readdirSync(agent.cwd)], [1, []], json(result));
        }
      });
    });
  }
});

async function webServer(t) {
  let visits = 0;
  const server = createServer((_, response) => response.end(`visit ${++visits}`));
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  t.after(() => server.close().closeAllConnections());
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, visits: () => visits };
}
