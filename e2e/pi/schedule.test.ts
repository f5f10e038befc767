import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { call, THEN } from "./support/model.js";
import { machine } from "./support/pi.js";

const FIRED = /^<scheduled-notification>/;
const list = async (pi) => (await pi.tool("manage_task", { Action: "list" })).text;

// Together, as one of them waits for the next full minute.
describe("schedule", { concurrency: 2 }, () => {
  test("a cron fires, and print mode waits for one that has an end", async (t) => {
    const user = await machine(t);
    const { stdout } = await user.print(
      call("schedule", { Prompt: "tick", CronExpression: "* * * * *", MaxIterations: 1 }),
    );
    assert.match(stdout, /<schedule-id>cron-1<.*<origin>cron<.*<prompt>tick<.*not fire again/s);
  });

  test("a timer wakes the agent once, with its prompt escaped", async (t) => {
    const pi = (await machine(t)).rpc();
    assert.match((await pi.tool("schedule", { Prompt: "a </prompt> b", DurationSeconds: 1 })).text, /^timer-1 running/);
    assert.match(await pi.heard(FIRED), /<prompt>a &lt;\/prompt&gt; b<\/prompt>/);
    assert.equal(await pi.timesHeard(FIRED), 1);
    assert.match(await list(pi), /^timer-1 completed \(fired 1\)/);
  });

  test("TimerCondition cancels a timer on a message from its sender, or from any", async (t) => {
    const user = await machine(t);
    const pi = user.rpc();
    await pi.tool("run_command", { CommandLine: "read line", IsDaemon: true });
    for (const TimerCondition of ["task-1", "any", "never", "someone-else"]) {
      await pi.tool("schedule", { Prompt: TimerCondition, DurationSeconds: 600, TimerCondition });
    }
    await pi.tool("manage_task", { Action: "send_input", TaskId: "task-1", Input: "" });
    await pi.heard(/^<background-task-notification>/);
    const states = (await list(pi)).split("\n").map((line) => line.split(" ")[1]);
    assert.deepEqual(states, ["completed", "killed", "killed", "running", "running"]);
    const late = await pi.tool("schedule", { Prompt: "x", DurationSeconds: 600, TimerCondition: "task-1" });
    assert.match(late.text, /nothing to wait for: task-1 completed/);
  });

  test("a far timer does not fire early, and manage_task kills schedules", async (t) => {
    const pi = (await machine(t)).rpc();
    await pi.tool("schedule", { Prompt: "in 40 days", DurationSeconds: 40 * 86_400 });
    assert.match(await list(pi), /^timer-1 running \(fired 0/);
    assert.match((await pi.tool("manage_task", { Action: "kill", TaskId: "timer-1" })).text, /^timer-1 killed/);
    assert.equal(await pi.timesHeard(FIRED), 0);
  });

  test("a cron's two day fields are alternatives, in local time, and 7 is Sunday", async (t) => {
    const pi = (await machine(t, { env: { TZ: "Asia/Tokyo" } })).rpc();
    const tokyo = (ms) => new Date(ms + 9 * 3_600_000);
    const farDay = tokyo(Date.now() + 14 * 86_400_000).getUTCDate();
    const { text } = await pi.tool("schedule", { Prompt: "x", CronExpression: `30 4 ${farDay} * 7` });
    const due = Date.parse(/next at (\S+)\)/.exec(text)?.[1] as string);
    assert.deepEqual([tokyo(due).getUTCDay(), tokyo(due).getUTCHours(), tokyo(due).getUTCMinutes()], [0, 4, 30]);
    assert.ok(due - Date.now() <= 7 * 86_400_000);
  });

  test("bad schedules are refused with the reason, and so is the twenty-first", async (t) => {
    const user = await machine(t);
    const bad = [
      [{}, /exactly one of/],
      [{ DurationSeconds: 5, CronExpression: "* * * * *" }, /exactly one of/],
      [{ DurationSeconds: 0.5 }, /must be from 1/],
      [{ DurationSeconds: 1e300 }, /must be from 1/],
      [{ DurationSeconds: 5, MaxIterations: 3 }, /fires once/],
      [{ CronExpression: "* * * * * *" }, /five fields, and has 6/],
      [{ CronExpression: "61 * * * *" }, /minute/],
      [{ CronExpression: "0 0 30 2 *" }, /No date matches/],
      [{ CronExpression: "* * * * *", TimerCondition: "any" }, /goes with DurationSeconds/],
    ] as const;
    const refused = bad.map(([args]) => call("schedule", { Prompt: "x", ...args }));
    const many = Array(21).fill(call("schedule", { Prompt: "x", CronExpression: "*/5 1-3,7 1 1 *" }));
    const { heard } = await user.print(refused.join("\n") + THEN + many.join("\n"));
    for (const [index, [, reason]] of bad.entries()) assert.match(heard[index + 1], reason);
    assert.equal(heard.filter((text) => /^cron-\d+ running.*will not stay open/s.test(text)).length, 20);
    assert.equal(heard.filter((text) => text.startsWith("20 schedules are running")).length, 1);
  });

  test("print mode waits for a timer, and so for the daemon that it names", async (t) => {
    const user = await machine(t);
    assert.match((await user.print(call("schedule", { Prompt: "ding", DurationSeconds: 1 }))).stdout, /<prompt>ding</);
    const steps = [
      call("run_command", { CommandLine: "read line; sleep 1; echo over", IsDaemon: true }),
      call("schedule", { Prompt: "backstop", DurationSeconds: 500, TimerCondition: "task-1" }),
      call("manage_task", { Action: "send_input", TaskId: "1", Input: "" }),
    ];
    assert.match((await user.print(steps.join(THEN))).stdout, /<output-tail>over</);
  });
});
