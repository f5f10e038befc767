import type { Command } from "commander";
import { agentNames, createPool } from "../../index.js";
import { addPolicyOptions, type PolicyFlags, rulesOf, wallsOf } from "../policy-options.js";
import { addPoolOptions, type PoolFlags, poolOptionsOf, taskLimitsOf } from "../pool-options.js";
import { addWorktreeOptions, type WorktreeFlags, workOf } from "../worktree-options.js";

interface Flags extends PoolFlags, PolicyFlags, WorktreeFlags {
  cwd?: string;
  instructions?: string;
  check?: boolean;
  json?: boolean;
}

const EXAMPLES = `
Each line is a JSON object with "agent", "prompt", an optional "id" and any other field of a request.
A line's own fields replace the flags. The whole file is checked before anything starts.

  {"id": "races", "agent": "agy", "prompt": "Review src/ for races", "timeout": "10m"}
  {"id": "fix", "agent": "claude", "prompt": "Fix the typos", "allow": "edit", "worktree": true}

Examples:
  subagent batch tasks.jsonl
  subagent batch tasks.jsonl --concurrency 8 --per-agent claude=2 --json > results.jsonl`;

export function register(program: Command): void {
  const command = program
    .command("batch")
    .description("run a file of tasks, several at a time")
    .argument("<tasks.jsonl>", "one task a line; - for stdin")
    .option("--cwd <folder>", "the folder that tasks work in, and that a line's cwd starts from (default: this one)")
    .option("--instructions <text>", "a role for each task, added to the agent's own prompt")
    .option("--check", "check the file and start nothing")
    .option("--json", "print one result a line, with the task's id");
  addPolicyOptions(addWorktreeOptions(addPoolOptions(command)))
    .addHelpText("after", EXAMPLES)
    .action(runFile);
}

async function runFile(path: string, flags: Flags): Promise<void> {
  const [{ readTaskFile }, { runBatch }] = await Promise.all([
    import("../batch/task-file.js"),
    import("../batch/run-batch.js"),
  ]);
  const { cwd, instructions, json } = flags;
  const tasks = await readTaskFile(path, {
    cwd,
    instructions,
    ...workOf(flags),
    allow: rulesOf(flags),
    ...wallsOf(flags),
    ...taskLimitsOf(flags),
  });
  const limits = poolOptionsOf(flags, [...agentNames, ...tasks.map((task) => task.agentName)]);
  // This checks the limits, and starts nothing.
  createPool(limits);
  if (flags.check) process.stderr.write(`No mistakes found. Tasks: ${tasks.length}\n`);
  else process.exitCode = await runBatch(tasks, { ...limits, json });
}
