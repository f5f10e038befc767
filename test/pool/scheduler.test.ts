import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import * as fc from "fast-check";
import { Scheduler } from "../../src/pool/scheduler.js";
import "../support/sandbox.js";

const LIMITS = { a: 1, b: 2, c: Number.POSITIVE_INFINITY };
const agent = fc.constantFrom("a", "b", "c");
const action = fc.oneof(
  { weight: 3, arbitrary: fc.record({ add: agent, conversation: fc.constantFrom(undefined, undefined, "x", "y") }) },
  { weight: 1, arbitrary: fc.record({ end: fc.nat() }) },
  { weight: 1, arbitrary: fc.record({ move: fc.nat(), to: agent }) },
);

test("whatever is added, ended or moved: limits hold, no slot idles, and no task is overtaken for its agent", async () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 4 }),
    fc.array(action, { size: "+1" }),
    async (limit, actions) => {
      const scheduler = new Scheduler(limit, { a: LIMITS.a, b: LIMITS.b });
      let tasks: any[] = [];
      const isReady = (task) =>
        !task.conversation || tasks.find((one) => one.conversation === task.conversation) === task;
      const overtaken: unknown[] = [];
      const acquire = (task) => {
        task.running = false;
        const rivals = () => tasks.slice(0, tasks.indexOf(task)).filter((one) => one.agent === task.agent);
        task.place.acquire(task.agent, task.controller.signal).then(
          () => {
            task.running = true;
            overtaken.push(...rivals().filter((one) => !one.running && !one.conversation));
          },
          () => task.place.leave(),
        );
      };
      for (const step of actions) {
        if ("add" in step) {
          const { add, conversation } = step;
          tasks.push({
            agent: add,
            conversation,
            place: scheduler.join(conversation),
            controller: new AbortController(),
          });
          acquire(tasks.at(-1));
        } else if ("end" in step) {
          const task = tasks[step.end % tasks.length];
          tasks = tasks.filter((one) => one !== task);
          if (task?.running) task.place.leave();
          else task?.controller.abort();
        } else if (tasks[step.move % tasks.length]?.running) {
          acquire(Object.assign(tasks[step.move % tasks.length], { agent: step.to }));
        }
        await settle();
        const running = tasks.filter((task) => task.running);
        const free = (name) => LIMITS[name] - running.filter((task) => task.agent === name).length;
        assert.ok(running.length <= limit && Object.keys(LIMITS).every((name) => free(name) >= 0));
        assert.ok(running.every(isReady));
        const couldRun = tasks.some((task) => !task.running && isReady(task) && free(task.agent) > 0);
        assert.ok(running.length === limit || !couldRun);
        assert.equal(overtaken.length, 0);
      }
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 200 });
});
