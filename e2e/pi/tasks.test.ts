import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { eventually, isAlive } from "../../test/support/sandbox.js";
import { call, THEN } from "./support/model.js";
import { extension, machine } from "./support/pi.js";

const NOTIFICATION = /^<background-task-notification>/;
const untilFile = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
const daemon = (CommandLine) => ({ CommandLine, IsDaemon: true });
const pidIn = (user, file) => eventually(() => Number(user.read(file)));
const manage = (pi, Action, TaskId, Input?) => pi.tool("manage_task", { Action, TaskId, Input });

test("run_command gives pi's bash the plain command, in the folder asked for", async (t) => {
  const user = await machine(t);
  user.write("it's $here/file", "");
  const pi = user.rpc(...extension("guard"));
  assert.equal(
    (await pi.tool("run_command", { CommandLine: "pwd", Cwd: user.cwd, WaitMsBeforeAsync: 10_000 })).text.trim(),
    user.cwd,
  );
  assert.deepEqual(JSON.parse(user.read("guard.jsonl")), { toolName: "bash", command: "pwd" });
  assert.equal((await pi.tool("run_command", { CommandLine: "ls", Cwd: "it's $here" })).text.trim(), "file");
  const lost = await pi.tool("run_command", { CommandLine: "true; touch misplaced", Cwd: "missing" });
  assert.deepEqual([lost.isError, user.read("misplaced")], [true, undefined]);
});

test("a daemon passes pi's hooks first, runs once and as they left it, and wakes the agent once", async (t) => {
  const user = await machine(t, { settings: { shellCommandPrefix: "GREETING=hello" } });
  const pi = user.rpc(...extension("guard"));
  const blocked = await pi.tool("run_command", daemon("touch forbidden"));
  assert.deepEqual([blocked.text, blocked.isError], ["The guard says no.", true]);

  const line = `echo $GREETING REWRITE_ME $TMPDIR >> runs; ${untilFile("go")}; echo '</output-tail> & co' >&2; exit 3`;
  assert.match((await pi.tool("run_command", daemon(line))).text, /^task-1 running/);
  assert.equal(JSON.parse(user.read("guard.jsonl").split("\n")[1]).command, line);
  assert.equal(pi.status("agy-mode"), "↑ agy mode (gemini-only) · task-1");
  user.write("go", "");
  const message = await pi.heard(NOTIFICATION);
  assert.match(
    message,
    /<task-id>task-1<.*<status>failed<.*<exit-code>3<.*<output-tail>&lt;\/output-tail&gt; &amp; co</s,
  );
  assert.match(user.requests.at(-1).system, /# Messages and waiting/);
  assert.equal(user.read(/<output-file>(.*)</.exec(message)?.[1]), "</output-tail> & co\n");
  assert.deepEqual([user.read("runs"), user.read("forbidden")], [`hello rewritten ${user.tmp}\n`, undefined]);
  assert.equal(await pi.timesHeard(NOTIFICATION), 1);
  assert.equal(pi.status("agy-mode"), "↑ agy mode (gemini-only)");
});

test("manage_task lists a task, feeds it, shows its output and kills it with TERM and then KILL", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  assert.equal((await manage(pi, "list", undefined)).text, "There are no tasks or schedules.");
  await pi.tool(
    "run_command",
    daemon("trap 'echo got TERM' TERM; echo $$ > pid; read name; echo hi $name; while :; do sleep 0.1; done"),
  );
  const pid = await pidIn(user, "pid");
  assert.match((await manage(pi, "list", undefined)).text, /^task-1 running: trap/);
  await manage(pi, "send_input", "1", "Ada");
  await eventually(async () => /hi Ada/.test((await manage(pi, "status", "ta")).text));
  assert.match((await manage(pi, "kill", "task-1")).text, /^task-1 killed \(SIGKILL\).*got TERM/s);
  assert.equal(await isAlive(pid), false);
  assert.equal((await manage(pi, "send_input", "task-1", "x")).text, "task-1 is not running.");
  assert.match((await manage(pi, "status", "task-7")).text, /task-7 names no single task/);
  assert.match((await manage(pi, "kill", undefined)).text, /needs a TaskId/);
  assert.equal(await pi.timesHeard(NOTIFICATION), 0);
});

test("a command that outlasts its wait goes on as a task; one that ends in time is answered once", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  assert.match(
    (await pi.tool("run_command", { ...daemon("echo quick"), WaitMsBeforeAsync: 10_000 })).text,
    /^task-1 completed.*quick$/s,
  );
  const slow = await pi.tool("run_command", {
    CommandLine: `${untilFile("go")}; echo late; exit 4`,
    WaitMsBeforeAsync: 1,
  });
  assert.match(slow.text, /^task-2 running/);
  assert.match((await manage(pi, "send_input", "2", "x")).text, /has no stdin/);
  user.write("go", "");
  assert.match(await pi.heard(NOTIFICATION), /task-2<.*<exit-code>4<.*<output-tail>late/s);
  await pi.tool("run_command", { CommandLine: "echo $$ > pid; sleep 600", WaitMsBeforeAsync: 1 });
  const pid = await pidIn(user, "pid");
  assert.match((await manage(pi, "kill", "3")).text, /^task-3 killed/);
  assert.equal(await isAlive(pid), false);
  assert.equal(await pi.timesHeard(NOTIFICATION), 1);
});

test("a daemon stays inside a bash that an extension has replaced", async (t) => {
  const user = await machine(t);
  const pi = user.rpc(...extension("elsewhere"));
  assert.match((await pi.tool("run_command", daemon(`${untilFile("go")}; echo in $PLACE`))).text, /^task-1 running/);
  user.write("go", "");
  assert.match(await pi.heard(NOTIFICATION), /<output-tail>in elsewhere/);
});

test("a flood of output leaves a bounded log that ends with the latest", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  await pi.tool("run_command", daemon("seq 3000000"));
  const file = /<output-file>(.*)</.exec(await pi.heard(NOTIFICATION))?.[1] as string;
  assert.ok(statSync(file).size <= 4 << 20);
  assert.match(user.read(file), /^\[Earlier output was dropped.\]\n.*\n2999999\n3000000\n$/s);
  assert.ok((await manage(pi, "status", "1")).text.length < 51_000);
  await pi.quit();
  assert.equal(existsSync(file), false);
});

test("Esc ends the command in the foreground, and neither a task nor the news of one", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  await pi.tool("run_command", daemon(untilFile("go")));
  await pi.tool("run_command", { CommandLine: "echo $$ > kept; sleep 600", WaitMsBeforeAsync: 1 });
  await pi.send("prompt", { message: call("run_command", { CommandLine: "echo $$ > pid; sleep 600" }) });
  const pid = await pidIn(user, "pid");
  user.write("go", "");
  await eventually(() => !pi.status("agy-mode").includes("task-1"));
  await pi.send("clear_queue");
  await pi.send("abort");
  assert.deepEqual([await isAlive(pid), await isAlive(await pidIn(user, "kept"))], [false, true]);
  assert.equal(await pi.timesHeard(NOTIFICATION), 1);
});

test("a reload, a new session and quitting each leave nothing running", async (t) => {
  const user = await machine(t);
  const pi = user.rpc(...extension("neighbours"));
  const endings = { reload: () => pi.command("/again"), renew: () => pi.send("new_session"), quit: () => pi.quit() };
  for (const [name, end] of Object.entries(endings)) {
    await pi.tool("run_command", daemon(`sleep 600 >/dev/null 2>&1 & echo $! > ${name}-a`));
    await pi.tool("run_command", { CommandLine: `echo $$ > ${name}-b; sleep 600`, WaitMsBeforeAsync: 1 });
    const pids = [await pidIn(user, `${name}-a`), await pidIn(user, `${name}-b`)];
    assert.deepEqual(await Promise.all(pids.map(isAlive)), [true, true]);
    await end();
    assert.deepEqual(await Promise.all(pids.map(isAlive)), [false, false], name);
    if (name === "reload") assert.equal(await pi.timesHeard(/^<background.*reloaded: task-1, task-2/s), 1);
  }
});

test("a daemon does not outlive a pi that is killed", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  await pi.tool("run_command", daemon("echo $$ > pid; sleep 600"));
  const pid = await pidIn(user, "pid");
  pi.child.kill("SIGKILL");
  await eventually(async () => !(await isAlive(pid)));
});

test("print mode waits for a task's end, and stops a daemon on its way out", async (t) => {
  const user = await machine(t);
  const steps = [
    call("run_command", daemon("read word; echo $$ > pid; sleep 600")),
    call("manage_task", { Action: "send_input", TaskId: "task-1", Input: "go" }),
    call("run_command", { CommandLine: `${untilFile("pid")}; ${untilFile("go")}; echo built`, WaitMsBeforeAsync: 1 }),
  ];
  const printing = user.print(steps.join(THEN));
  await eventually(() => user.requests.length === 4, 60_000);
  user.write("go", "");
  assert.match((await printing).stdout, /^SAW <background-task-notification>.*task-2.*built/s);
  assert.equal(await isAlive(await pidIn(user, "pid")), false);
  assert.equal(existsSync(join(user.cwd, ".pi")), false);
});
