import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { scriptedAgent } from "../dist/testing.js";
import { batch, resultsById, taskFor } from "../test/cli/batch-support.js";
import { eventually, OUTER_ENV, sandbox, subagent } from "../test/support/sandbox.js";
import { read, repository } from "../test/worktree/repository.js";
import { agentFor, assertSuccess, describeEachAgent } from "./support/each-agent.js";

const SEEDS = OUTER_ENV.CRASH_SEEDS?.split(",").map(Number) ?? [1, 2, 3];
const KINDS = [{ apply: true }, { worktree: true }, {}, { worktree: true, allow: "read" }];

for (const seed of SEEDS) {
  test(`a batch that is killed at random moments ends with one right result for each task (seed ${seed})`, async () => {
    const ids = Array.from({ length: 16 }, (_, n) => n);
    // Like a model that is told of the interruption, it looks before it repeats a step. A new session would not.
    const steps = (n, command) =>
      n % 4 === 3 ? [{ sleep: 100 }, `did ${n}`] : [{ run: command }, { sleep: 100 }, `did ${n}`];
    const when = Object.fromEntries([
      ...ids.map((n) => [`answer.\n\n<${n}>`, steps(n, `test -s ${n}.txt || echo ${n} >> ${n}.txt`)]),
      ...ids.map((n) => [`<${n}>`, steps(n, `echo ${n} >> ${n}.txt`)]),
    ]);
    const agent = scriptedAgent({ when });
    const repo = repository();
    const { env, root, cwd: plain } = sandbox();
    const worktrees = join(root, "worktrees");
    const tasks = ids.map((n) =>
      taskFor(agent, { id: n, prompt: `<${n}>`, ...KINDS[n % 4], ...(n % 4 === 2 && { cwd: plain }) }),
    );
    const flags = ["--json", "--allow", "workspace", "--state", join(root, "state")];
    const run = () => batch(tasks, flags, { cwd: repo.cwd, env: { ...env, SUBAGENT_WORKTREES: worktrees } });

    const printed = new Map();
    for (const ms of await fc.sample(fc.noBias(fc.integer({ min: 0, max: 700 })), { seed, numRuns: 5 })) {
      const started = agent.processes().length;
      const running = run();
      await eventually(() => agent.processes().length > started || running.nodeChildProcess.exitCode !== null, 60_000);
      await sleep(ms);
      running.kill("SIGKILL");
      for (const result of Object.values(resultsById((await running).stdout))) {
        assertSuccess(result);
        printed.set(result.id, result);
      }
    }
    const { stdout, stderr, exitCode } = await run();
    assert.deepEqual([exitCode, stdout.split("\n").length], [0, ids.length], stdout + stderr);

    const results = resultsById(stdout);
    for (const n of ids) {
      const { answer, worktree, sessionId } = results[n];
      assert.deepEqual([answer, sessionId], [`did ${n}`, (printed.get(n) ?? results[n]).sessionId]);
      const folder = [repo.cwd, worktree?.path, plain][n % 4];
      if (n % 4 < 3) assert.equal(read(folder, `${n}.txt`), `${n}\n`);
      const prompts = agent
        .received("session/prompt")
        .filter(({ params }) => JSON.stringify(params).includes(`<${n}>`));
      assert.deepEqual([...new Set(prompts.map(({ params }) => params.sessionId))], [sessionId]);
    }
    const kept = Object.values(results).flatMap(({ worktree }) => worktree ?? []);
    assert.deepEqual(
      readdirSync(worktrees)
        .map((name) => join(worktrees, name))
        .sort(),
      kept.map(({ path }) => path).sort(),
    );
    assert.deepEqual(repo.branches().sort(), ["main", ...kept.map(({ branch }) => branch)].sort());
    assert.deepEqual(
      repo.git("status", "--porcelain").split("\n").sort(),
      [0, 12, 4, 8].map((n) => `?? ${n}.txt`),
    );
    assert.deepEqual([kept.length, repo.worktreeCount(), agent.running()], [4, 5, []]);
  });
}

describeEachAgent((name) => {
  test("goes on after its batch is killed, lands once, and can be continued after that", async (t) => {
    const { promise: held, resolve: release } = Promise.withResolvers<void>();
    let isHeld = false;
    const agent = await agentFor(t, name, (tools) => ({
      work: [
        ({ body }) =>
          JSON.stringify(body).includes("You were interrupted")
            ? { text: "Finished." }
            : tools.shell("echo once >> log.txt"),
        () => {
          isHeld = true;
          return { text: "Never said.", until: () => held };
        },
      ],
      first: [tools.shell("echo first >> log.txt"), { text: "Remember the walrus." }],
      second: [tools.shell("echo second >> log.txt"), { text: "Done." }],
    }));
    t.after(() => release());
    const repo = repository(undefined, agent.cwd);
    const flags = ["--allow", "workspace", "--apply"];
    const again = () =>
      batch([{ id: "a", agent: name, prompt: "[[work]]" }], [...flags, "--json", "--state", ".state"], agent.request);
    const killed = again();
    await eventually(() => isHeld, 90_000);
    killed.kill("SIGKILL");
    await killed;
    assert.ok(!existsSync(join(repo.cwd, "log.txt")));
    const { a } = resultsById((await again()).stdout);
    assertSuccess(a);
    assert.deepEqual([a.answer, read(repo.cwd, "log.txt"), repo.worktreeCount()], ["Finished.", "once\n", 1]);
    assert.match(JSON.stringify(agent.lastCall("work")?.body), /echo once/);

    await subagent(["run", name, ...flags, "[[first]]"], agent.request);
    const { stdout, stderr } = await subagent(["run", name, ...flags, "--continue", "[[second]]"], agent.request);
    assert.deepEqual([stdout, read(repo.cwd, "log.txt")], ["Done.", "once\nfirst\nsecond\n"], stderr);
    assert.match(JSON.stringify(agent.lastCall("second")?.body), /walrus/);
  });
});
