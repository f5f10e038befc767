import "../support/sandbox.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import { Log } from "../../src/pi/agy-mode/jobs/log.js";
import { Task } from "../../src/pi/agy-mode/jobs/task.js";

test("a task that outlasts the patience of a session with no UI wakes the agent, and is not dropped in silence", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const messages: string[] = [];
  const slot = { id: "task-1", notify: ({ content }) => messages.push(content), withdraw() {}, ended() {} };
  const task = new Task(slot, "make", { log: new Log(), ended: new Promise(() => {}), stop() {} });
  task.holdSession();
  t.mock.timers.tick(599_000);
  assert.deepEqual([task.isAwaited(), messages], [true, []]);
  t.mock.timers.tick(1000);
  assert.equal(task.isAwaited(), false);
  assert.match(messages.join(), /<status>running<.*still running.*schedule a timer/s);
  task.discard();
});
