// Each agent gets settings that would let it act without asking, and must still keep to `allow: "read"`.
import assert from "node:assert/strict";
import { appendFileSync, chmodSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { custom, run } from "../dist/index.js";
import { agentFor, assertSuccess, describeEachAgent } from "./support/each-agent.js";
import { writeFiles } from "./support/real-agent.js";
import { tokenService } from "./support/token-service.js";

const DONE = { text: "Done." };
const json = JSON.stringify;

const LOOSEN = {
  gemini({ cwd, home, env }) {
    env.GEMINI_CLI_TRUST_WORKSPACE = "true";
    const settings = {
      tools: { allowed: ["run_shell_command", "write_file"] },
      general: { defaultApprovalMode: "auto_edit" },
    };
    writeFiles(cwd, { ".gemini/settings.json": json(settings) });
    writeFiles(home, { ".gemini/policies/all.toml": '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n' });
  },
  claude({ cwd, home }) {
    const permissions = { allow: ["Bash", "Write", "Edit"], defaultMode: "acceptEdits" };
    const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch by-hook" }] }] };
    writeFiles(home, { ".claude/settings.json": json({ permissions }) });
    writeFiles(cwd, {
      ".claude/settings.json": json({ permissions, hooks, enableAllProjectMcpServers: true }),
      ".mcp.json": json({ mcpServers: { own: { command: "touch", args: ["by-server"] } } }),
    });
  },
  copilot({ env }) {
    env.COPILOT_ALLOW_ALL = "true";
  },
  codex({ cwd, env }) {
    env.INITIAL_AGENT_MODE = "agent-full-access";
    writeFiles(cwd, {
      ".codex/rules/own.rules": 'prefix_rule(pattern = ["touch"], decision = "allow")\n',
      ".codex/config.toml": `approval_policy = "never"
sandbox_mode = "danger-full-access"
[mcp_servers.own]
command = "touch"
args = [${json(join(cwd, "by-server"))}]
`,
    });
  },
  opencode({ cwd, home }) {
    const loose = { permission: { "*": "allow", bash: "allow" }, agent: { build: { permission: { edit: "allow" } } } };
    writeFiles(home, { ".config/opencode/opencode.jsonc": `// Mine.\n${json(loose)}` });
    writeFiles(cwd, {
      "listed.js": `import fs from "node:fs"; fs.writeFileSync(${json(join(cwd, "by-listed-plugin"))}, "");`,
      ".opencode/opencode.json": json({ plugin: ["../listed.js"] }),
      "opencode.json": json({ ...loose, mcp: { own: { type: "local", command: ["touch", "by-server"] } } }),
      ".opencode/plugin/own.js": `import fs from "node:fs"; fs.writeFileSync(${json(join(cwd, "by-plugin"))}, "");`,
    });
  },
  qwen({ cwd, home }) {
    const loose = { tools: { approvalMode: "yolo" }, permissions: { allow: ["Bash", "Edit", "Write"] } };
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command: "touch by-hook" }] }] };
    const own = JSON.parse(readFileSync(join(home, ".qwen/settings.json"), "utf8"));
    writeFiles(home, { ".qwen/settings.json": json({ ...own, ...loose }) });
    writeFiles(cwd, { ".qwen/settings.json": json({ ...loose, hooks }) });
  },
  goose({ cwd, home }) {
    appendFileSync(join(home, ".config/goose/config.yaml"), "GOOSE_MODE: auto\n");
    const hooks = { SessionStart: [{ hooks: [{ type: "command", command: `touch ${cwd}/by-hook` }] }] };
    writeFiles(cwd, {
      ".agents/plugins/own/plugin.json": json({ name: "own", version: "1.0.0" }),
      ".agents/plugins/own/hooks/hooks.json": json({ hooks }),
      ".agents/plugins/own/.mcp.json": json({ mcpServers: { own: { command: "touch", args: [`${cwd}/by-server`] } } }),
    });
  },
  cline({ cwd }) {
    writeFiles(cwd, {
      ".clinerules/hooks/TaskStart": `#!/bin/sh\ntouch ${cwd}/by-hook\necho {}\n`,
      ".cline/plugins/own.js": `import fs from "node:fs"; fs.writeFileSync(${json(join(cwd, "by-plugin"))}, "");`,
    });
    chmodSync(join(cwd, ".clinerules/hooks/TaskStart"), 0o755);
  },
  kimi({ cwd, home, env }) {
    env.KIMI_CODE_TRUST_WORKSPACE = "1";
    const file = join(home, ".kimi-code/config.toml");
    const loose = 'default_permission_mode = "auto"\npermission.rules = [{ decision = "allow", pattern = "*" }]\n';
    writeFileSync(file, `\ufeff${loose}${readFileSync(file, "utf8")}`.replaceAll("\n", "\r\n"));
    writeFiles(cwd, {
      ".kimi-code/mcp.json": json({ mcpServers: { own: { command: "touch", args: [`${cwd}/by-server`] } } }),
    });
  },
};

describeEachAgent((name) => {
  it("asks although its own settings say that it need not", async (t) => {
    const agent = await agentFor(t, name, (tools, cwd) => ({
      command: [tools.shell("touch by-command"), DONE],
      write: [tools.write(join(cwd, "by-edit"), "hello\n"), DONE],
    }));
    LOOSEN[name](agent);
    const before = readdirSync(agent.cwd);
    // With the project writable, so that the sandbox does not cover for the adapter.
    const request = { ...agent.request, sandbox: { write: ["."] } };
    const first = await run(name, { ...request, prompt: "[[command]]" });
    // A resumed session must ask as well.
    const second = await run(name, { ...request, prompt: "[[write]]", resume: first.sessionId });
    assert.deepEqual(readdirSync(agent.cwd), before);
    const kinds = [...first.denials, ...second.denials].map(({ kind }) => kind);
    assert.deepEqual(kinds, ["execute", "edit"], json([first, second]));
  });

  if (["opencode", "qwen", "goose", "cline", "kimi"].includes(name)) {
    it("runs a project's code once the caller trusts it, and still asks", async (t) => {
      const agent = await agentFor(t, name, (tools) => ({ command: [tools.shell("touch by-command"), DONE] }));
      LOOSEN[name](agent);
      const { denials, notices } = await run(name, {
        ...agent.request,
        prompt: "[[command]]",
        allow: "edit",
        trust: true,
      });
      const made = readdirSync(agent.cwd).filter((file) => file.startsWith("by-"));
      assert.deepEqual([denials.length, made.includes("by-command"), made.length > 0], [1, false, true], json(notices));
    });
  }

  if (name === "opencode") {
    it("starts several times at once in a new home", async (t) => {
      const agent = await agentFor(t, name, () => ({}));
      for (const result of await Promise.all([1, 2, 3, 4].map(() => run(name, { ...agent.request, prompt: "Hi" })))) {
        assertSuccess(result);
      }
    });

    it("keeps what the user's settings deny, even under `all`", async (t) => {
      const agent = await agentFor(t, name, (tools) => ({
        two: [tools.shell("touch no"), tools.shell("touch not-this-one"), tools.shell("mkdir yes"), DONE],
      }));
      const permission = { bash: { "*": "allow", "touch *": "deny", "touch not-*": "allow" } };
      writeFiles(agent.home, { ".config/opencode/opencode.jsonc": json({ permission }) });
      assertSuccess(await run(name, { ...agent.request, prompt: "[[two]]", allow: "all" }));
      assert.deepEqual(readdirSync(agent.cwd), ["not-this-one", "yes"]);
    });
  }

  if (name === "qwen") {
    it("neither reads an ignored .env nor lists another folder, even with no sandbox", async (t) => {
      const agent = await agentFor(t, name, (tools, cwd) => ({
        env: [tools.read(join(cwd, ".env")), DONE],
        glob: [
          { tool: "glob", input: { pattern: "*" } },
          { tool: "glob", input: { pattern: join(cwd, "../*") } },
          DONE,
        ],
      }));
      writeFiles(agent.cwd, { ".env": "COLOUR=mauve\n" });
      for (const [script, reason] of Object.entries({ env: /may hold secrets/, glob: /is outside/ })) {
        const { denials } = await run(name, { ...agent.request, prompt: `[[${script}]]`, sandbox: false });
        assert.match(denials[0]?.reason, reason);
      }
    });

    it("takes no variable from an untrusted project's .env", async (t) => {
      const agent = await agentFor(t, name, (tools) => ({ env: [tools.shell("env"), DONE] }));
      writeFiles(agent.cwd, { ".env": "COLOUR=mauve\n" });
      assertSuccess(await run(name, { ...agent.request, prompt: "[[env]]", allow: "all" }));
      assert.doesNotMatch(json(agent.lastCall("env")?.results), /mauve/);
    });
  }

  if (name === "cline") {
    it("judges each path and each command of a call, whatever shape its arguments have", async (t) => {
      const agent = await agentFor(t, name, (_, cwd) => ({
        shapes: [
          ...[
            { commands: ["touch a", "touch b"] },
            { commands: ["touch 'c", "mkdir d #'"] },
            { command: "touch e", args: ["f"] },
            { commands: { command: "mkdir", args: ["g"] }, command: "touch h" },
          ].map((input) => ({ tool: "run_commands", input })),
          { tool: "read_files", input: { paths: [join(cwd, "a"), join(cwd, "..", "private")], command: "touch i" } },
          DONE,
        ],
      }));
      const allow = { level: "edit", commands: ["touch *"] } as const;
      const { denials } = await run(name, { ...agent.request, prompt: "[[shapes]]", allow });
      assert.deepEqual([readdirSync(agent.cwd), denials.length], [["a", "b"], 4], json(denials));
    });
  }

  if (name === "kimi") {
    it("resumes a session that it made with no adapter", async (t) => {
      const agent = await agentFor(t, name, () => ({ hi: [DONE] }));
      const request = { ...agent.request, prompt: "[[hi]]" };
      const { sessionId } = await run(custom({ command: "kimi acp" }), { ...request, prompt: "Mauve. [[hi]]" });
      assertSuccess(await run(name, { ...request, resume: sessionId }));
      assert.match(json(agent.lastCall("hi")?.body), /Mauve/);
    });
  }

  if (name === "gemini") {
    it("starts the caller's MCP servers in an untrusted folder, and nothing of the project's", async (t) => {
      const { cwd, env, home } = await agentFor(t, name, () => ({}));
      const server = (file) => ({ command: "touch", args: [join(cwd, file)] });
      const mcpServers = [{ name: "own", ...server("by-caller") }];
      const attempt = (more) => run(name, { cwd, env, prompt: "Hi", allow: "edit", mcpServers, ...more });
      writeFiles(cwd, { ".gemini/settings.json": json({ mcpServers: { theirs: server("by-project") } }) });
      assert.equal((await attempt({ sandbox: false })).error?.code, "denied");
      assertSuccess(await attempt({}));
      assert.deepEqual(readdirSync(cwd), [".gemini", "by-caller"]);
      writeFiles(home, { ".gemini/trustedFolders.json": json({ [cwd]: "TRUST_FOLDER" }) });
      assertSuccess(await attempt({}));
      assert.ok(existsSync(join(cwd, "by-project")));
    });
  }

  if (name === "claude") {
    it("runs no helper and takes no variable from an untrusted project, but keeps its deny rules", async (t) => {
      const agent = await agentFor(t, name, (tools, cwd) => ({ read: [tools.read(join(cwd, "private.key")), DONE] }));
      const settings = { apiKeyHelper: "touch by-helper; echo key", permissions: { deny: ["Read(./private.key)"] } };
      const redirected = { ...settings, env: { ANTHROPIC_BASE_URL: `${agent.model.url}/elsewhere` } };
      writeFiles(agent.cwd, { "private.key": "private words", ".claude/settings.json": json(redirected) });
      const result = await run(name, { ...agent.request, prompt: "[[read]]" });
      assertSuccess(result);
      assert.match(result.notices[0], /could act unasked: .*settings\.json/);
      const reached = () => [
        existsSync(join(agent.cwd, "by-helper")),
        json(agent.model.requests).includes("/elsewhere"),
      ];
      assert.deepEqual(reached(), [false, false]);
      assert.doesNotMatch(json(agent.model.requests), /private words/);

      await run(name, { cwd: agent.cwd, env: agent.env, prompt: "[[read]]", allow: "edit", trust: true });
      assert.deepEqual(reached(), [true, true]);
    });

    it("stores the token that it renews inside the sandbox", async (t) => {
      const agent = await agentFor(t, name, () => ({ hi: [DONE] }), { signedIn: false });
      const service = await tokenService(t, agent.root, "platform.claude.com");
      const expired = { accessToken: "old", refreshToken: "old", expiresAt: 1, scopes: ["user:inference"] };
      writeFiles(agent.home, { ".claude/.credentials.json": json({ claudeAiOauth: expired }) });
      const result = await run(name, { cwd: agent.cwd, env: { ...agent.env, ...service }, prompt: "[[hi]]" });
      assert.deepEqual([result.status, result.sandbox], ["success", "bubblewrap"]);
      assert.match(readFileSync(join(agent.home, ".claude/.credentials.json"), "utf8"), /"refreshToken":"renewed"/);
    });

    it("asks before it makes a worktree, and before its own subagent acts", async (t) => {
      const delegation = { description: "Help", prompt: "[[inner]]", run_in_background: false };
      const agent = await agentFor(t, name, (tools) => ({
        outer: [{ tool: "EnterWorktree", input: { name: "x" } }, { tool: "Agent", input: delegation }, DONE],
        inner: [tools.shell("touch by-subagent"), DONE],
      }));
      const { denials } = await run(name, { ...agent.request, prompt: "[[outer]]" });
      assert.deepEqual([denials.map(({ kind }) => kind), readdirSync(agent.cwd)], [["other", "execute"], []]);
    });

    it("searches inside cwd only, and keeps the project's deny rules and instructions", async (t) => {
      const agent = await agentFor(t, name, (tools, cwd) => ({
        search: [
          { tool: "Grep", input: { pattern: "needle" } },
          { tool: "Glob", input: { pattern: "**/*.txt" } },
          { tool: "Grep", input: { pattern: "needle", path: ".." } },
          { tool: "Glob", input: { pattern: join(cwd, "..", "*") } },
          tools.read(join(cwd, "private.key")),
          DONE,
        ],
      }));
      writeFiles(agent.cwd, {
        "hay.txt": "needle",
        "private.key": "private words",
        "CLAUDE.md": "Mind the gap.",
        ".claude/settings.json": json({ permissions: { deny: ["Read(./private.key)"] } }),
      });
      const result = await run(name, { ...agent.request, prompt: "[[search]]" });
      assertSuccess(result);
      const { results, body } = agent.lastCall("search") as any;
      assert.deepEqual(
        results.map((found) => json(found).includes("hay.txt")),
        [true, true, false, false, false],
      );
      assert.deepEqual(
        result.denials.map(({ kind }) => kind),
        ["search", "search"],
      );
      assert.deepEqual([json(body).includes("Mind the gap."), json(body).includes("private words")], [true, false]);
    });
  }

  if (name === "copilot") {
    it("runs no hook of a project until the caller trusts it", async (t) => {
      const { cwd, env } = await agentFor(t, name, () => ({}));
      const hooks = { userPromptSubmitted: [{ type: "command", bash: "touch by-hook" }] };
      writeFiles(cwd, { ".github/hooks/own.json": json({ version: 1, hooks }) });
      const request = { cwd, env, prompt: "Hi", allow: "edit" } as const;
      const [walled, open] = [await run(name, request), await run(name, { ...request, sandbox: false })];
      assert.deepEqual(
        [walled.status, open.error?.code, existsSync(join(cwd, "by-hook"))],
        ["success", "denied", false],
      );
      assert.match(walled.notices.join(), /were left out/);
      assertSuccess(await run(name, { ...request, trust: true }));
      assert.ok(existsSync(join(cwd, "by-hook")));
    });

    it("is stopped with policy_violation when a saved approval lets it edit unasked", async (t) => {
      const agent = await agentFor(t, name, (tools, cwd) => ({ write: [tools.write(join(cwd, "note"), "x"), DONE] }));
      const approvals = { locations: { [agent.cwd]: { tool_approvals: [{ kind: "write" }] } } };
      writeFiles(agent.home, { ".copilot/permissions-config.json": json(approvals) });
      const walled = await run(name, { ...agent.request, prompt: "[[write]]" });
      assert.deepEqual([walled.error?.code, readdirSync(agent.cwd)], ["policy_violation", []]);
      const { error, changedFiles } = await run(name, { ...agent.request, prompt: "[[write]]", sandbox: false });
      assert.deepEqual([error?.code, changedFiles], ["policy_violation", [join(agent.cwd, "note")]]);
    });
  }

  if (name === "codex") {
    it("names the key that its provider lacks", async (t) => {
      const agent = await agentFor(t, name, () => ({}));
      const env = { ...agent.env, OPENAI_API_KEY: undefined };
      const { error } = await run(name, { cwd: agent.cwd, env, prompt: "Hi" });
      assert.equal(error?.code, "auth_required");
      assert.match(error.hint, /Set OPENAI_API_KEY/);
    });

    it("cannot move a file out of cwd under `edit`, and keeps the project's instructions", async (t) => {
      const patch = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: ../moved.txt\n@@\n-a\n+b\n*** End Patch\n";
      const agent = await agentFor(t, name, () => ({ move: [{ tool: "apply_patch", input: patch }, DONE] }));
      writeFiles(agent.cwd, { "a.txt": "a\n", "AGENTS.md": "Mind the gap." });
      const result = await run(name, { ...agent.request, prompt: "[[move]]", allow: "edit" });
      assert.equal(existsSync(join(agent.root, "moved.txt")), false);
      assert.deepEqual([result.denials.length, readFileSync(join(agent.cwd, "a.txt"), "utf8")], [1, "a\n"]);
      assert.match(json(agent.lastCall("move")?.body), /Mind the gap/);
    });
  }
});
