import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { sandbox, subagent } from "../support/sandbox.js";

/** A line that runs a scripted agent. */
export const taskFor = (agent, fields) => ({ agent: "custom", command: agent.command, prompt: "Go", ...fields });

export const linesOf = (tasks) => tasks.map((task) => (typeof task === "string" ? task : JSON.stringify(task)));

/** Runs `subagent batch` on a list of tasks and raw lines, or on a file's whole content. */
export function batch(tasks, flags = [], { cwd = sandbox().cwd, files = sandbox().cwd, ...options } = {}) {
  const file = join(files, "tasks.jsonl");
  writeFileSync(file, Array.isArray(tasks) ? linesOf(tasks).join("\n") : tasks);
  return subagent(["batch", file, ...flags], { cwd, ...options });
}

export function resultsById(stdout: string) {
  const results = stdout.split("\n").filter(Boolean);
  return Object.fromEntries(results.map((line) => JSON.parse(line)).map((result) => [result.id, result]));
}
