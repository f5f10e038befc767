import assert from "node:assert/strict";
import { test } from "node:test";
import { faults, scriptedAgent } from "acp-subagents/testing";
import { eventually, isAlive, sandbox, subagent } from "../support/sandbox.js";
import { repository } from "../worktree/repository.js";
import { hostFor } from "./host.js";

const gated = () => scriptedAgent([{ gate: "end" }, { echo: "prompt" }]);

test("background runs are listed, queue behind the limit, and each result is handed out once", async (t) => {
  const agent = gated();
  const host = await hostFor(t, agent, ["--concurrency", "1"]);
  const first = await host.delegate({ prompt: "first", background: true });
  const second = await host.delegate({ prompt: "second", background: true });
  const runs = `- run ${first.runId} (custom, running): "first"\n- run ${second.runId} (custom, queued): "second"`;
  assert.ok((await host.call("list_agents")).text.endsWith(`Runs:\n${runs}`));
  assert.ok((await host.call("wait", { timeout_seconds: 0 })).text.endsWith(`second time.\n${runs}`));

  agent.open("end");
  assert.equal((await host.call("wait", { id: second.runId.slice(0, 6) })).said, "second");
  assert.equal((await host.call("wait")).said, "first");
  assert.match((await host.call("wait")).text, /nothing to wait for/);
  assert.ok((await host.call("wait", { id: first.runId })).isError);
});

test("a task that outlasts --max-wait goes on, and so does one whose wait is cancelled", async (t) => {
  const agent = gated();
  const host = await hostFor(t, agent, ["--max-wait", "500ms"]);
  const { text, isError, runId } = await host.delegate();
  assert.deepEqual([text.split(".")[0], isError], ["Not finished yet", false]);
  const cancel = new AbortController();
  await assert.rejects(host.call("wait", { id: runId }, { signal: cancel.signal, onprogress: () => cancel.abort() }));
  await host.call("list_agents");
  agent.open("end");
  assert.equal(await eventually(async () => (await host.call("wait", { id: runId })).said), "Go");
});

test("a wait for any run does not take the result of a call that is blocked on it", async (t) => {
  const agent = gated();
  const host = await hostFor(t, agent);
  const [blocked, any] = [host.delegate(), eventually(() => agent.prompts().length).then(() => host.call("wait"))];
  await eventually(() => agent.prompts().length);
  agent.open("end");
  assert.deepEqual([(await blocked).said, (await any).said], ["Go", undefined]);
});

test("stop ends an agent that ignores the cancel, and returns its text", async (t) => {
  const agent = scriptedAgent({ ignore: ["cancel"], steps: ["partial", { run: "ls" }, { hang: true }] });
  const host = await hostFor(t, agent);
  const { runId } = await host.delegate({ background: true });
  await eventually(() => agent.answers().length > 0);
  const { text, said } = await host.call("stop", { id: runId });
  assert.match(text, /was cancelled/);
  assert.deepEqual([said, agent.running()], ["partial", []]);
  assert.match((await host.call("stop", { id: runId })).text, /No background run/);
});

test("stop returns the result even while another call is blocked on the run", async (t) => {
  const agent = scriptedAgent(["partial", { run: "ls" }, { hang: true }]);
  const host = await hostFor(t, agent);
  const blocked = host.delegate();
  await eventually(() => agent.answers().length > 0);
  const { runId } = await host.call("list_agents");
  assert.deepEqual([(await host.call("stop", { id: runId })).said, (await blocked).said], ["partial", "partial"]);
});

test("when the host leaves, the agents end and the log names the work that nobody fetched", async (t) => {
  const repo = repository();
  const agent = scriptedAgent([{ write: "a.txt", content: "two\n" }, { run: "ls" }, { hang: true }]);
  const host = await hostFor(t, agent, ["--allow", "edit"], { cwd: repo.cwd });
  await host.delegate({ allow: "edit", worktree: true, background: true });
  await eventually(() => agent.answers().length === 2);
  await host.client.close();
  const [, branch] = await eventually(() => /left changes in the worktree \w+, on branch (\S+),/.exec(host.log()));
  assert.deepEqual([repo.git("show", `${branch}:a.txt`), agent.running()], ["two", []]);
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`${signal} leaves neither the server nor an agent`, async (t) => {
    const agent = scriptedAgent({ ...faults.hang, ignore: ["eof"] });
    const host = await hostFor(t, agent);
    await host.delegate({ background: true });
    await eventually(() => agent.prompts().length > 0);
    process.kill(host.pid, signal);
    await eventually(async () => agent.running().length === 0 && !(await isAlive(host.pid)));
  });
}

test("a message past the transport's limit ends the server as a failure", async () => {
  const running = subagent(["mcp"], { cwd: sandbox().cwd, input: undefined });
  running.stdin.on("error", () => {}).write("x".repeat(11 << 20));
  const { exitCode, stderr } = await running;
  assert.equal(exitCode, 1);
  assert.match(stderr, /maximum size.*\n.*broke off/);
});

test("a background run can be steered, until it has ended", async (t) => {
  const agent = gated();
  const host = await hostFor(t, agent);
  const { runId } = await host.delegate({ background: true });
  await eventually(() => agent.prompts().length === 1);
  assert.match((await host.call("steer", { id: runId.slice(0, 4), text: "Use mauve." })).text, /before its run ends/);
  agent.open("end");
  await eventually(async () => (await host.call("list_agents")).text.includes("finished"));
  const late = await host.call("steer", { id: runId, text: "Late." });
  assert.deepEqual([late.isError, /has ended/.test(late.text)], [true, true]);
  assert.match((await host.call("wait", { id: runId })).text, /Use mauve\./);
});
