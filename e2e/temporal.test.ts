import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { Client, Connection } from "@temporalio/client";
import { execa } from "execa";
import { faults, scriptedAgent } from "../dist/testing.js";
import { batch, resultsById } from "../test/cli/batch-support.js";
import { eventually, ROOT, sandbox, subagent } from "../test/support/sandbox.js";
import { read, repository } from "../test/worktree/repository.js";
import { startWorker, temporalServer, tlsGate } from "./support/temporal.js";
import { geminiAndClaude } from "./support/two-vendors.js";

let server: Awaited<ReturnType<typeof temporalServer>>;
let client: Client;
before(async () => {
  server = await temporalServer();
  client = new Client({ connection: await Connection.connect({ address: server.address }) });
});
after(async () => {
  await client.connection.close();
  await server.close();
});

/** A task queue for one test, with the ways to start its workers and to run a batch on it. */
function queueFor(t, agent) {
  const taskQueue = randomUUID();
  const reach = ["--temporal", server.address, "--task-queue", taskQueue];
  const [{ cwd: home }, { cwd: files }] = [sandbox(), sandbox()];
  return {
    taskQueue,
    async worker(flags: string[] = [], options = {}) {
      const worker = await startWorker([...reach, "--command", agent.commandLine, ...flags], options);
      t.after(() => worker.stop());
      return worker;
    },
    batch: (tasks, flags: string[] = [], cwd = home) =>
      batch(
        tasks.map((task) => ({ agent: "custom", prompt: task.id, ...task })),
        [...reach, "--json", ...flags],
        { cwd, files, timeout: 400_000 },
      ),
    async histories() {
      const found: string[] = [];
      for await (const { workflowId } of client.workflow.list({ query: `TaskQueue = "${taskQueue}"` })) {
        const history = await client.workflow.getHandle(workflowId).fetchHistory();
        found.push(
          JSON.stringify(history, (_, part) => (part?.data ? Buffer.from(part.data, "base64").toString() : part)),
        );
      }
      return found;
    },
  };
}

/** A repository as workers reach it, and a clone of it. */
function remoteRepository() {
  const origin = repository();
  const { cwd } = sandbox();
  origin.git("clone", "--quiet", origin.cwd, cwd);
  return { origin, url: `file://${origin.cwd}`, clone: repository({}, cwd) };
}

test("three workers, one of them killed mid-task, end 60 tasks, and each change lands once", async (t) => {
  const numbers = Array.from({ length: 60 }, (_, n) => n);
  const agentOf = (n) => ({ 3: "gemini", 9: "claude" })[n % 15] ?? "custom";
  const line = (n) => `echo task ${n} >> ${n}.txt`;
  const scripts = (tools) =>
    Object.fromEntries(numbers.map((n) => [`t${n}`, [tools.shell(line(n)), { text: `did ${n}` }]]));
  const { env } = await geminiAndClaude(t, { gemini: scripts, claude: scripts });
  const idempotent = (n) => [{ run: `test -f ${n}.txt || ${line(n)}` }, { gate: "go" }, `did ${n}`];
  const agent = scriptedAgent({ when: Object.fromEntries(numbers.map((n) => [`[[t${n}]]`, idempotent(n)])) });
  const { url, clone } = remoteRepository();
  const queue = queueFor(t, agent);
  const flags = ["--repository", url, "--allow", "workspace", "--concurrency", "2"];
  const start = () => queue.worker(flags, { env: { ...env, XDG_DATA_HOME: sandbox().home } });
  const workers = await Promise.all([start(), start(), start()]);

  const tasks = numbers.map((n) => ({ id: n, agent: agentOf(n), prompt: `[[t${n}]]` }));
  const running = queue.batch(tasks, ["--repository", url, "--allow", "workspace", "--apply"], clone.cwd);
  await eventually(() => agent.answers().length >= 6, 120_000);
  await workers[0].stop("SIGKILL");
  agent.open("go");
  const { stdout, stderr, exitCode } = await running;

  const results = resultsById(stdout);
  assert.deepEqual(
    [exitCode, stdout.split("\n").length],
    [0, 60],
    stderr + JSON.stringify(Object.values(results).filter((one) => one.error)),
  );
  for (const n of numbers) {
    const { answer, agent: name, applied, changedFiles } = results[n];
    const file = join(clone.cwd, `${n}.txt`);
    assert.deepEqual(
      [answer, name, applied, changedFiles, read(file)],
      [`did ${n}`, agentOf(n), true, [file], `task ${n}\n`],
    );
  }
  const moved = Object.values(results).filter(({ notices }) => notices.join().includes(`worker ${workers[0].pid}@`));
  assert.equal(moved.length, 2);
  assert.deepEqual([clone.worktreeCount(), agent.running()], [1, []]);
  assert.ok(!(await queue.histories()).join().includes(env.ANTHROPIC_API_KEY));
});

describe("on Temporal", { concurrency: 3 }, () => {
  test("a task that has acted outside a worktree is not repeated when its worker dies", async (t) => {
    const agent = scriptedAgent({
      resume: [],
      when: { acts: [{ run: "echo once >> log.txt" }, { hang: true }], looks: [{ gate: "go" }, "ok"] },
    });
    const queue = queueFor(t, agent);
    const first = await queue.worker(["--allow", "all"]);
    const running = queue.batch([{ id: "acts", allow: "all" }, { id: "looks" }]);
    await eventually(() => existsSync(join(first.cwd, "log.txt")) && agent.prompts().length === 2, 60_000);
    await first.stop("SIGKILL");
    agent.open("go");
    await queue.worker(["--allow", "all"], { cwd: first.cwd });
    const { acts, looks } = resultsById((await running).stdout);
    assert.deepEqual([acts.error.code, acts.acted, looks.answer], ["resume_failed", true, "ok"]);
    assert.ok(acts.error.hint.includes(first.cwd) && acts.notices.join().includes(`worker ${first.pid}@`));
    assert.deepEqual([read(first.cwd, "log.txt"), agent.running()], ["once\n", []]);
  });

  test("a worker that is told to stop hands its task on, which goes on in its session", async (t) => {
    const agent = scriptedAgent({
      when: { interrupted: { echo: "sessionId" } },
      steps: [{ write: "a.txt" }, { hang: true }],
    });
    const queue = queueFor(t, agent);
    const first = await queue.worker(["--allow", "edit"]);
    const running = queue.batch([{ id: "a", allow: "edit" }]);
    await eventually(() => existsSync(join(first.cwd, "a.txt")), 60_000);
    assert.deepEqual([await first.stop(), agent.running()], [0, []]);
    await queue.worker(["--allow", "edit"], { cwd: first.cwd });
    const { a } = resultsById((await running).stdout);
    assert.deepEqual(
      [a.answer, a.changedFiles],
      [agent.received("session/prompt")[0].params.sessionId, [join(first.cwd, "a.txt")]],
    );
  });

  test("a client that was killed attaches again, and once it has ended the same command is a new batch", async (t) => {
    const agent = scriptedAgent({ when: { slow: [{ gate: "go" }, "late"] } });
    const queue = queueFor(t, agent);
    await queue.worker();
    const again = (...flags) => queue.batch([{ id: "quick" }, { id: "slow" }], flags);
    const killed = again();
    await eventually(() => agent.prompts().length === 2, 60_000);
    killed.kill("SIGKILL");
    await killed;
    agent.open("go");
    const { stdout, stderr } = await again();
    assert.deepEqual(
      [resultsById(stdout).quick.answer, resultsById(stdout).slow.answer, agent.prompts().length],
      ["ok", "late", 2],
    );
    assert.match(stderr, /Attaching to the batch/);
    await again();
    assert.equal(agent.prompts().length, 4);

    await again("--batch-id", queue.taskQueue);
    const reach = ["--temporal", server.address, "--task-queue", queue.taskQueue, "--batch-id", queue.taskQueue];
    const elsewhere = await batch([{ id: "slow", agent: "custom", prompt: "slow" }], reach, { env: sandbox().env });
    assert.deepEqual([/\| late/.test(elsewhere.stdout), agent.prompts().length], [true, 6]);
  });

  test("Ctrl-C reaches the agent, brings back its work, and leaves a line for each task", async (t) => {
    const agent = scriptedAgent({ launches: [{ steps: ["partial", { write: "b.txt" }, { hang: true }] }] });
    const { url, clone } = remoteRepository();
    const queue = queueFor(t, agent);
    await queue.worker(["--repository", url, "--allow", "edit", "--concurrency", "1"]);
    const again = () =>
      queue.batch(
        [
          { id: 1, prompt: "Go" },
          { id: 2, prompt: "Go" },
        ],
        ["--repository", url, "--allow", "edit", "--state", "s"],
        clone.cwd,
      );
    const running = again();
    await eventually(() => agent.answers().length === 1, 60_000);
    running.kill("SIGINT");
    const { stdout, exitCode } = await running;
    const results = Object.values(resultsById(stdout)).sort((a, b) => b.text.length - a.text.length);
    assert.deepEqual(
      [exitCode, results.map(({ status, text }) => [status, text]), agent.running()],
      [
        130,
        [
          ["cancelled", "partial"],
          ["cancelled", ""],
        ],
        [],
      ],
    );
    assert.ok(existsSync(join(results[0].worktree.path, "b.txt")));
    assert.equal((await again()).exitCode, 0);
  });

  test("a change and a prompt that are larger than a payload get through, from the revision that is named", async (t) => {
    const large = join(sandbox().cwd, "large.bin");
    writeFileSync(large, randomBytes(6 << 20));
    const agent = scriptedAgent([{ run: `cp ${large} . && rm old.txt` }, "ok"]);
    const { origin, url, clone } = remoteRepository();
    origin.git("switch", "--quiet", "--create", "next");
    origin.write({ "sub/old.txt": "old\n" });
    origin.git("add", ".");
    origin.git("commit", "--message=Next");
    origin.git("switch", "--quiet", "main");
    const queue = queueFor(t, agent);
    const data = sandbox().home;
    await queue.worker(["--repository", `${url.replace(/\/project$/, "")}/*`, "--allow", "all"], {
      env: { XDG_DATA_HOME: data },
    });
    const prompt = randomBytes(2 << 20).toString("hex");
    const task = { id: "a", prompt, repository: url, revision: "next", cwd: "sub", allow: "all" };
    const { a } = resultsById((await queue.batch([task], [], clone.cwd)).stdout);
    assert.deepEqual(
      [a.error, a.worktree.base, agent.prompts()[0] === prompt],
      [undefined, origin.git("rev-parse", "next"), true],
    );
    assert.deepEqual(readdirSync(join(a.worktree.path, "sub")), ["large.bin"]);
    assert.ok(readFileSync(join(a.worktree.path, "sub/large.bin")).equals(readFileSync(large)));
    assert.deepEqual(readdirSync(join(data, "acp-subagents/worktrees")), []);

    const short = origin.git("rev-parse", "--short", "next");
    const tasks = [
      { ...task, prompt: "Go", revision: short },
      { ...task, id: "b", prompt: "Go", revision: "nope" },
    ];
    const unrelated = repository({ "other.txt": "" });
    const second = resultsById((await queue.batch(tasks, ["--apply"], unrelated.cwd)).stdout);
    assert.deepEqual(
      [second.a.applied, unrelated.git("status", "--short"), /no revision "nope"/.test(second.b.error.message)],
      [false, "", true],
    );
    assert.equal(read(/git apply '(.*)'/.exec(second.a.error.hint)?.[1]), second.a.change.diff);
  });

  test("what is retryable is tried again, a quota at its time, and nothing else", async (t) => {
    const quota = (span) => ({ error: { code: 429, message: `Quota exceeded. Your quota will reset after ${span}.` } });
    const agent = scriptedAgent({
      launches: [{ steps: { error: { code: 503, message: "Model is overloaded" } } }, { steps: quota("6s") }],
      when: { far: quota("9h"), refuses: faults.refusal.steps, acts: [{ write: "a.txt" }, { exit: 1 }] },
    });
    const queue = queueFor(t, agent);
    await queue.worker(["--allow", "edit"]);
    const startedAt = Date.now();
    assert.deepEqual([(await queue.batch([{ id: "a" }])).exitCode, agent.prompts().length], [0, 3]);
    assert.ok(Date.now() - startedAt > 7000);
    const again = (...flags) =>
      queue.batch([{ id: "far" }, { id: "refuses" }, { id: "acts", allow: "edit" }], ["--state", "s", ...flags]);
    const { far, refuses, acts } = resultsById((await again()).stdout);
    assert.deepEqual(
      [far.error.code, refuses.error.code, acts.error.code, agent.prompts().length],
      ["quota", "refused", "crashed", 6],
    );
    assert.deepEqual([(await again()).exitCode, agent.prompts().length], [1, 6]);
    assert.deepEqual([(await again("--retry-failed")).exitCode, agent.prompts().length], [1, 9]);
  });

  test("the worker refuses what is above its ceiling, whoever sends it, and keeps its keys", async (t) => {
    const key = "sk-9fQ2xLm47ZpTr81VbNw3";
    const agent = scriptedAgent({
      when: {
        says: [{ stderr: key }, { tool: key, kind: "think", ask: false }, { sleep: 1500 }, key],
        writes: [{ write: "k.txt", content: key }, "ok"],
        slow: [{ write: "b.txt" }, { hang: true }],
      },
      steps: [{ run: "echo hi" }, "ok"],
    });
    const queue = queueFor(t, agent);
    const { cwd } = repository();
    const flags = [
      "--agent",
      "custom",
      "--allow",
      "edit",
      "--allow-command",
      "echo hi",
      "--env",
      "MY_API_KEY",
      "--timeout",
      "10s",
    ];
    await queue.worker(flags, { cwd, env: { MY_API_KEY: key } });
    const send = (fields) =>
      client.workflow
        .execute("subagentTask", {
          taskQueue: queue.taskQueue,
          workflowId: randomUUID(),
          args: [{ agent: "custom", prompt: "Go", ...fields }],
        })
        .catch((error) => error.cause.details[0]);
    const outside = sandbox().cwd;
    for (const fields of [
      ...[
        { command: ["sh"] },
        { env: { NODE_OPTIONS: "-r x" } },
        { mcpServers: [{ name: "a", command: "sh" }] },
        { record: "x" },
      ],
      ...[
        { worktree: { setup: "sh" } },
        { fallback: [{ env: { A: "b" } }] },
        { fallback: [{ agent: "claude" }] },
        { agent: "claude" },
      ],
      ...[
        { allow: "workspace" },
        { allow: { commands: ["rm *"] } },
        { allow: { fetch: true } },
        { allow: { mcpTools: ["a/*"] } },
      ],
      ...[
        { allow: { editFolders: [outside] } },
        { allow: { readFolders: [".."] } },
        { check: "rm a.txt" },
        { trust: true },
      ],
      ...[
        { sandbox: false },
        { worktree: { id: "abc" }, apply: true, allow: "edit" },
        { sandbox: { write: [outside] } },
        { cwd: outside },
        { attachments: [join(cwd, "a.txt")] },
      ],
      ...[
        { repository: outside },
        { repository: "ext::sh" },
        { repository: cwd, revision: "--upload-pack=sh" },
        { repository: cwd, cwd: ".." },
      ],
    ]) {
      assert.equal((await send(fields)).error?.code, "invalid_request", JSON.stringify(fields));
    }
    assert.deepEqual(agent.processes(), []);

    const [plain, ruled, says, writes, slow] = await Promise.all([
      send({}),
      send({ allow: { commands: ["echo hi"] }, check: "echo hi" }),
      send({ prompt: "says" }),
      send({ prompt: "writes", repository: cwd, allow: "edit" }),
      send({ prompt: "slow", timeoutMs: 3_600_000, allow: "edit" }),
    ]);
    assert.match(slow.error.message, /within 10s/);
    assert.deepEqual(
      [plain.denials.length, ruled.denials, says.status, writes.error.code],
      [1, [], "success", "policy_violation"],
    );
    const histories = (await queue.histories()).join();
    assert.deepEqual([histories.includes("says"), histories.includes(key)], [true, false]);
  });

  test("a file with a key or a program in it is refused before anything is sent", async (t) => {
    const queue = queueFor(t, scriptedAgent());
    const { exitCode, stderr } = await queue.batch([
      { id: "a" },
      { id: "b", env: { MY_API_KEY: "secret" } },
      { id: "c", command: "sh" },
      { id: "d", repository: "https://me:secret@example.invalid/a.git" },
    ]);
    assert.deepEqual(
      [exitCode, stderr.match(/line \d/g), stderr.includes("secret"), await queue.histories()],
      [2, ["line 2", "line 3", "line 4"], false, []],
    );
  });
});

test("the workflow and the worker of the docs run as they are printed, on real Gemini CLI and Claude", async (t) => {
  const { env, claude } = await geminiAndClaude(t, {
    gemini: (tools) => ({ count: [tools.write("a.txt", "two\n"), { text: "Done." }] }),
    claude: () => ({ "Review this change": [{ text: '{"approved": true}' }] }),
  });
  const { cwd } = sandbox();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules", "acp-subagents"));
  symlinkSync(join(ROOT, "node_modules", "@temporalio"), join(cwd, "node_modules", "@temporalio"));
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  for (const [, code, name] of read(ROOT, "docs/temporal.md").matchAll(/^```ts\n(\/\/ (\S+).*?)^```/gms)) {
    writeFileSync(join(cwd, name), code);
  }
  const { url, clone } = remoteRepository();
  const options = { cwd, env: { ...env, TEMPORAL_ADDRESS: server.address }, reject: false };
  const worker = execa(process.execPath, ["worker.ts", url], options);
  t.after(() => worker.kill() && worker);

  const { fix, approved } = await Promise.race([
    client.workflow.execute("fixAndReview", { taskQueue: "reviews", workflowId: "docs", args: [url, "[[count]]"] }),
    worker.then(({ stderr }) => ({ fix: { error: stderr }, approved: false })),
  ]);
  assert.deepEqual([fix.error, fix.changedFiles, approved], [undefined, ["a.txt"], true]);
  assert.match(JSON.stringify(claude.lastCall("Review this change").body), /-one\\n\+two/);
  clone.apply(fix.change.diff);
  assert.equal(read(clone.cwd, "a.txt"), "two\n");
});

test("TLS, the namespace and the API key come from Temporal's own settings, and heartbeats carry progress", async (t) => {
  const apiKey = "tmprl-7Hq2xLm47ZpTr81VbNw3";
  const gate = await tlsGate(t, server.address, apiKey);
  const { root } = sandbox();
  const file = join(root, "temporal.toml");
  const profile = `[profile.default]\naddress = "${gate.address}"\nnamespace = "other"\n[profile.default.tls]\nserver_ca_cert_path = "${gate.certificate}"\n`;
  writeFileSync(file, profile);
  const env = { TEMPORAL_CONFIG_FILE: file, TEMPORAL_API_KEY: apiKey };
  const agent = scriptedAgent([{ tool: "Count sheep", kind: "think", ask: false }, { gate: "go" }, "ok"]);
  const worker = await startWorker(["--temporal", "--command", agent.commandLine], { env });
  t.after(() => worker.stop());
  const run = (more = {}) => batch([{ agent: "custom", prompt: "Go" }], ["--temporal"], { env: { ...env, ...more } });
  const running = run();

  const other = new Client({ connection: client.connection, namespace: "other" });
  await eventually(async () => {
    for await (const { workflowId } of other.workflow.list()) {
      const [activity] = (await other.workflow.getHandle(workflowId).describe()).raw.pendingActivities ?? [];
      if (String(activity?.heartbeatDetails?.payloads?.[0].data).includes("think: Count sheep")) return true;
    }
    return false;
  }, 60_000);
  agent.open("go");
  assert.deepEqual([(await running).exitCode, agent.processes()[0].env.TEMPORAL_API_KEY], [0, undefined]);

  for (const wrong of [{ TEMPORAL_API_KEY: "wrong" }, { TEMPORAL_NAMESPACE: "missing" }]) {
    const refused = subagent(["worker", "--temporal"], { cwd: sandbox().cwd, env: { ...env, ...wrong } });
    for (const { exitCode, stderr } of await Promise.all([run(wrong), refused])) {
      assert.deepEqual([exitCode, /(No such key|not found)\. Check .*TEMPORAL_/.test(stderr)], [2, true], stderr);
    }
  }
  await worker.stop();
});
