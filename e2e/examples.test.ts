import assert from "node:assert/strict";
import { test } from "node:test";
import { runExample } from "../test/examples/run-example.js";
import { repository } from "../test/worktree/repository.js";
import { geminiAndClaude } from "./support/two-vendors.js";

const says = (value) => [{ text: JSON.stringify(value) }];

// The examples write their own prompts, so a marker reaches the model through a file or an argument.
test("real Gemini CLI edits in a worktree, and real Claude reviews the diff", async (t) => {
  const { cwd, env, claude } = await geminiAndClaude(t, {
    gemini: (tools) => ({ count: [tools.write("a.txt", "two\n"), { text: "Done." }] }),
    claude: () => ({ count: says({ approved: true, reason: "Right" }) }),
  });
  const repo = repository({ "a.txt": "one\n" }, cwd);
  const { stdout, stderr } = await runExample("edit-then-review", ["[[count]]", "gemini", "claude"], { cwd, env });
  assert.match(stdout, /^claude approves: Right$/m, stderr);
  assert.ok(JSON.stringify(claude.lastCall("count").body).includes("-one\\n+two\\n"));
  assert.equal(repo.git("status", "--short"), "");
});

test("real Claude describes a staged change", async (t) => {
  const text = {
    commit: { subject: "Count", body: "" },
    branch: "fix/count",
    pullRequest: { title: "Count", body: "" },
  };
  const { cwd, env } = await geminiAndClaude(t, { claude: () => ({ describe: says(text) }) });
  const repo = repository({ "a.txt": "one\n" }, cwd);
  repo.write({ "a.txt": "[[describe]]\n" });
  repo.git("add", "--all");
  const { stdout, stderr } = await runExample("describe-change", ["claude"], { cwd, env });
  assert.deepEqual(JSON.parse(stdout || "null"), text, stderr);
});

test("real Gemini CLI and Claude review side by side", async (t) => {
  const finds = (problem) => () => ({ review: says({ findings: [{ file: "a.txt", line: 1, problem }] }) });
  const { cwd, env } = await geminiAndClaude(t, { gemini: finds("A race"), claude: finds("No lock") });
  repository({ "GEMINI.md": "[[review]]\n", "CLAUDE.md": "[[review]]\n" }, cwd);
  // Gemini CLI reads GEMINI.md only in a folder that it trusts.
  env.GEMINI_CLI_TRUST_WORKSPACE = "true";
  const { stdout, stderr } = await runExample("parallel-review", ["gemini", "claude"], { cwd, env });
  assert.equal(stdout, "a.txt:1\n  gemini: A race\n  claude: No lock", stderr);
});

test("real Gemini CLI asks its orchestrator, and has real Claude as a subagent of its own", async (t) => {
  const { cwd, env, gemini } = await geminiAndClaude(t, {
    gemini: (tools) => ({
      lead: [
        tools.mcp("caller", "ask_person", { question: "Which suite?" }),
        tools.mcp("caller", "start_helper", { prompt: "[[help]]" }),
        { text: "It is the pool's." },
      ],
    }),
    claude: () => ({ help: [{ text: "The pool test sleeps." }] }),
  });
  const args = ["[[lead]]", "gemini", "claude"];
  const { stdout, stderr } = await runExample("lead-and-helper", args, { cwd, env, input: "The unit tests.\n" });
  assert.deepEqual([stdout, stderr], ["It is the pool's.", "gemini asks: Which suite?"]);
  assert.match(JSON.stringify(gemini.lastCall("lead").results), /The unit tests\..*The pool test sleeps\./);
});

test("the Vercel AI SDK calls real Claude as a tool", async (t) => {
  const { cwd, env, claude } = await geminiAndClaude(t, {
    claude: () => ({
      ask: [{ tool: "investigate", input: { task: "[[look]]" } }, { text: "It sums numbers." }],
      look: [{ text: "sum.js adds two numbers." }],
    }),
  });
  const options = { cwd, env: { ...env, MODEL_URL: `${claude.model.url}/v1` } };
  const { stdout, stderr } = await runExample("ai-sdk-tool", ["[[ask]]", "claude"], options);
  assert.equal(stdout, "It sums numbers.", stderr);
  assert.match(JSON.stringify(claude.lastCall("ask").results), /sum\.js adds two numbers/);
  assert.match(JSON.stringify(claude.lastCall("look").body.system), /You investigate code/);
});
