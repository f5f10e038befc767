import { resolve } from "node:path";
import type { Command } from "commander";
import { agentNames, createPool, type PoolOptions } from "../../index.js";
import { invalid } from "../../request/check-fields.js";
import { parseDuration } from "../arguments.js";
import type { Defaults } from "../batch/task.js";
import { addPolicyOptions, type PolicyFlags, rulesOf, wallsOf } from "../policy-options.js";
import { addPoolOptions, addStartAhead, type PoolFlags, poolOptionsOf, taskLimitsOf } from "../pool-options.js";
import { addServerOptions, type ServerFlags, serverOf, withTemporal } from "../temporal-options.js";
import { addWorktreeOptions, type WorktreeFlags, workOf } from "../worktree-options.js";

interface Flags extends PoolFlags, PolicyFlags, WorktreeFlags, ServerFlags {
  cwd?: string;
  instructions?: string;
  check?: boolean;
  json?: boolean;
  state?: string;
  retryFailed?: boolean;
  waitForQuota?: number;
  batchId?: string;
  repository?: string;
  revision?: string;
}

const EXAMPLES = `
Each line is a JSON object with "agent", "prompt", an optional "id" and any other field of a request.
A line's own fields replace the flags. The whole file is checked before anything starts.

  {"id": "races", "agent": "agy", "prompt": "Review src/ for races", "timeout": "10m"}
  {"id": "fix", "agent": "claude", "prompt": "Fix the typos", "allow": "edit", "worktree": true}

Examples:
  subagent batch tasks.jsonl
  subagent batch tasks.jsonl --concurrency 8 --per-agent claude=2 --json > results.jsonl
  subagent batch tasks.jsonl --state .subagents     after a crash, run the same again
  subagent batch tasks.jsonl --temporal localhost:7233`;

export function register(program: Command): void {
  const command = program
    .command("batch")
    .description("run a file of tasks, several at a time")
    .argument("<tasks.jsonl>", "one task a line; - for stdin")
    .option("--cwd <folder>", "the folder that tasks work in, and that a line's cwd starts from (default: this one)")
    .option("--instructions <text>", "a role for each task, added to the agent's own prompt")
    .option("--check", "check the file and start nothing")
    .option("--json", "print one result a line, with the task's id");
  addPolicyOptions(addWorktreeOptions(addStartAhead(addPoolOptions(command))))
    .optionsGroup("Long jobs:")
    .option("--state <folder>", "record the tasks there, so that the same command goes on after a crash")
    .option("--retry-failed", "run the tasks again that have failed in an earlier run")
    .option("--wait-for-quota <duration>", "how long a task may wait for a quota to be lifted", parseDuration);
  addServerOptions(command)
    .option("--batch-id <name>", "with --temporal: a name by which any machine can attach to this batch")
    .option("--repository <url>", "with --temporal: the git repository that workers fetch for each task")
    .option("--revision <name>", "its branch, tag or commit (default: its HEAD)")
    .optionsGroup("Options:")
    .addHelpText("after", EXAMPLES)
    .action(runFile);
}

async function runFile(path: string, flags: Flags): Promise<void> {
  const { cwd, instructions } = flags;
  const defaults = {
    cwd,
    instructions,
    ...workOf(flags),
    allow: rulesOf(flags),
    ...wallsOf(flags),
    ...taskLimitsOf(flags),
  };
  const { count, run } = await (flags.temporal ? onWorkers : here)(path, defaults, flags);
  if (flags.check) process.stderr.write(`No mistakes found. Tasks: ${count}\n`);
  else process.exitCode = await run();
}

/** A batch whose file and flags are checked. `run` resolves with the exit code. */
interface Prepared {
  count: number;
  run(): Promise<number>;
}

function limitsOf(flags: Flags, tasks: { agentName: string }[]): PoolOptions {
  const limits = poolOptionsOf(flags, [...agentNames, ...tasks.map((task) => task.agentName)]);
  if (flags.retryFailed && !flags.state && !flags.batchId) {
    throw invalid("--retry-failed needs the record of an earlier run.", "Add --state <folder>.");
  }
  const options = { ...limits, waitForQuotaMs: flags.waitForQuota };
  // This checks the limits, and starts nothing.
  createPool(options);
  return options;
}

async function here(path: string, defaults: Defaults, flags: Flags): Promise<Prepared> {
  const { state, retryFailed, json } = flags;
  if (flags.taskQueue ?? flags.batchId ?? flags.repository ?? flags.revision) {
    throw invalid(
      "--task-queue, --batch-id, --repository and --revision are for workers.",
      "Add --temporal <address>.",
    );
  }
  const [{ readTaskFile }, { readTask }, { inPool, runBatch }] = await Promise.all([
    import("../batch/task-file.js"),
    import("../batch/task.js"),
    import("../batch/run-batch.js"),
  ]);
  const tasks = await readTaskFile(path, (fields) => readTask(fields, defaults));
  const limits = limitsOf(flags, tasks);
  return { count: tasks.length, run: () => runBatch(tasks, inPool({ ...limits, state, retryFailed }), json) };
}

async function onWorkers(path: string, defaults: Defaults, flags: Flags): Promise<Prepared> {
  const { state, retryFailed, batchId, repository, revision, json, cwd = "." } = flags;
  if (flags.totalBudget)
    throw invalid("Workers cannot share a --total-budget.", "Give it to each worker, or use --budget.");
  const [{ readTaskFile }, { readRemoteTask }, { runBatch }, { RemoteBatch }] = await Promise.all([
    import("../batch/task-file.js"),
    import("../batch/remote-task.js"),
    import("../batch/run-batch.js"),
    withTemporal(import("../../temporal/batch.js")),
  ]);
  const remote = { ...defaults, repository, revision, waitForQuotaMs: flags.waitForQuota };
  const tasks = await readTaskFile(path, (fields) => readRemoteTask(fields, remote));
  const { concurrency, perAgent } = limitsOf(flags, tasks);
  const source = path === "-" ? tasks.map(({ key }) => key).join() : resolve(path);
  const options = { source, cwd: resolve(cwd), state, retryFailed, batchId, concurrency, perAgent };
  const run = async (): Promise<number> => {
    const batch = await RemoteBatch.open(serverOf(flags), options);
    return runBatch(tasks, batch, json);
  };
  return { count: tasks.length, run };
}
