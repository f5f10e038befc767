import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, sandbox } from "../support/sandbox.js";
import { repository } from "../worktree/repository.js";
import { batch, resultsById, taskFor } from "./batch-support.js";

const ON_TERMINAL = {
  NODE_OPTIONS: "--import=data:text/javascript,Object.assign(process.stderr,{isTTY:true,columns:60,rows:20})",
};

function outputOf(stream) {
  let text = "";
  stream.on("data", (data) => {
    text += data;
  });
  return () => text;
}

test("a failed task does not stop the rest, but makes the exit code 1", async () => {
  const good = scriptedAgent([{ usage: { inputTokens: 1000, outputTokens: 500, totalTokens: 1500 } }, "fine"]);
  const tasks = [
    taskFor(scriptedAgent(faults.crashMidTurn), { id: "crash" }),
    { id: "missing", agent: "custom", command: "no-such-agent", prompt: "Go" },
    taskFor(good, { id: "good" }),
  ];
  const { stdout, stderr, exitCode } = await batch(tasks, ["--json", "--concurrency", "1"]);
  const { crash, missing, good: result } = resultsById(stdout);
  assert.deepEqual([crash.error.code, crash.text, missing.error.code], ["crashed", "partial", "not_installed"]);
  assert.deepEqual([result.type, result.status, result.answer], ["result", "success", "fine"]);
  assert.deepEqual([exitCode, stderr], [1, "3 tasks: 1 succeeded, 2 failed; 1,500 tokens"]);
});

test("failures of one kind give that kind's exit code", async () => {
  const slow = await batch([taskFor(scriptedAgent(faults.hang), { timeout: "300ms" })]);
  const missing = await batch([{ agent: "custom", command: "no-such-agent", prompt: "Go" }]);
  assert.deepEqual([slow.exitCode, missing.exitCode], [124, 3]);
});

test("results come as they end, and an interrupt leaves a line for every task and no process", async () => {
  const agent = scriptedAgent({ when: { slow: ["partial", { write: "a.txt" }, { hang: true }] } });
  const tasks = ["slow 1", "quick", "slow 2", "queued"].map((id) => taskFor(agent, { id, prompt: id }));
  const running = batch(tasks, ["--json", "--per-agent", "custom=2"]);
  const printed = outputOf(running.stdout);
  await eventually(() => agent.answers().length === 2 && printed().endsWith("\n"));
  assert.deepEqual(Object.keys(resultsById(printed())), ["quick"]);
  running.kill("SIGINT");
  const { stdout, exitCode } = await running;
  const results = resultsById(stdout);
  assert.deepEqual(
    tasks.map(({ id }) => `${results[id].status} ${results[id].text}`),
    ["cancelled partial", "success ok", "cancelled partial", "cancelled "],
  );
  assert.deepEqual([exitCode, agent.prompts().length, agent.running()], [130, 3, []]);
});

test("the batch stops when its reader has gone", async () => {
  const agent = scriptedAgent({ when: { slow: { hang: true } } });
  const running = batch([taskFor(agent, { prompt: "slow" }), taskFor(agent, {})]);
  running.stdout.destroy();
  assert.equal((await running).exitCode, 130);
  assert.deepEqual(agent.running(), []);
});

test("plain output keeps the agent's text behind a bar, without escape codes", async () => {
  const { cwd } = sandbox();
  const agent = scriptedAgent([{ write: "a.txt" }, { run: "ls" }, "\x1b[2JOne\r\n\nb (agy) succeeded after 1s"]);
  const { stdout } = await batch([taskFor(agent, { id: "a", allow: "edit" })], [], { cwd });
  const [headline, denied, changed, session, ...text] = stdout.split("\n");
  assert.match(headline, /^a \(custom\) succeeded after [\d.]+m?s$/);
  assert.match(denied, /^ {2}denied: .*no rule allows this command$/);
  assert.equal(changed, `  changed: ${join(cwd, "a.txt")}`);
  assert.match(session, /^ {2}session: \S+$/);
  assert.deepEqual(text, ["  | One", "  | ", "  | b (agy) succeeded after 1s", ""]);
});

test("--worktree keeps tasks out of each other's files, and a line may fall back", async () => {
  const repo = repository();
  const writer = (content) => scriptedAgent([{ write: "a.txt", content }, "ok"]);
  const fallback = [{ agent: "custom", command: writer("B").command }];
  const tasks = [
    taskFor(writer("A"), { id: "A" }),
    { id: "B", agent: "custom", command: "gone", prompt: "Go", fallback },
  ];
  const { stdout } = await batch(tasks, ["--json", "--worktree", "--allow", "edit"], { cwd: repo.cwd });
  const { A, B } = resultsById(stdout);
  assert.deepEqual(
    [repo.git("show", `${A.worktree.branch}:a.txt`), repo.git("show", `${B.worktree.branch}:a.txt`)],
    ["A", "B"],
  );
  assert.deepEqual([B.attempts.length, repo.git("status", "--short")], [2, ""]);
});

test("a terminal shows what each running task is doing, cut to its width", async () => {
  const tool = { tool: `Search ${"far ".repeat(30)}`, kind: "search", ask: false, status: "in_progress" };
  const agent = scriptedAgent([tool, { gate: "end" }, "found"]);
  const running = batch([taskFor(agent, { id: "a" }), taskFor(agent, { id: "b" })], ["--concurrency", "1"], {
    env: ON_TERMINAL,
    stdout: "ignore",
  });
  const drawn = outputOf(running.stderr);
  await eventually(() => /a {5}custom {2}\d:\d\d {2}search: Search far.*…/.test(drawn()));
  agent.open("end");
  const screen = stripVTControlCharacters((await running).stderr);
  assert.match(screen, /TASK {2}AGENT {3}TIME {2}DOING\n.*\n2 tasks: 1 running, 1 queued\n/);
  assert.match(screen, /b \(custom\) succeeded after \S+\n(.*\n)?2 tasks: 2 succeeded$/);
  assert.ok(screen.split("\n").every((line) => line.length < 60));
});

test("nothing is redrawn when stdout is a pipe, whose reader may share the terminal", async () => {
  const agent = scriptedAgent([{ sleep: 300 }, { stderr: "one" }, { stderr: "two" }, { exit: 3 }]);
  const { stdout, stderr } = await batch([taskFor(agent, { id: "a" })], [], { env: ON_TERMINAL });
  assert.match(stderr, /^a \(custom\) failed \[crashed\] after \S+\n1 task: 1 failed$/);
  assert.match(stdout, /\n {2}stderr: one\n {2}stderr: two\n/);
});
