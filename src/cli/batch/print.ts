import { formatDuration, oneLine, plainText, type Result } from "../../index.js";
import { withFlags, withFlagsInHint } from "../flag-hints.js";
import type { Named } from "./task.js";

const STDERR_LINES = 10;

export function jsonLine({ id }: Named, result: Result): string {
  return `${JSON.stringify({ type: "result", id, ...withFlagsInHint(result) })}\n`;
}

export function headline({ id }: Named, { agent, status, error, durationMs }: Result): string {
  const ending = status === "error" ? `failed [${error.code}]` : status === "success" ? "succeeded" : "cancelled";
  return oneLine(`${id} (${agent}) ${ending} after ${formatDuration(durationMs)}`, 400);
}

/** Every line of the agent's text stands behind a bar, so that it cannot pass for a fact or for another task's result. */
export function textBlock(task: Named, result: Result & { worker?: string }): string {
  const { worker, worktree, sessionId, output, answer, text } = result;
  const error = result.status === "error" ? result.error : undefined;
  const facts = [
    ...(error ? [`error: ${error.message}`, `hint: ${withFlags(error.hint)}`] : []),
    ...(error?.code === "crashed" ? lastLines(result.stderr).map((line) => `stderr: ${line}`) : []),
    ...result.denials.map(({ title, reason }) => `denied: ${title}: ${reason}`),
    ...result.notices.map((notice) => `notice: ${withFlags(notice)}`),
    ...result.changedFiles.map((file) => `${result.applied ? "applied" : "changed"}: ${file}`),
    ...(worktree ? [`worktree: ${worktree.id}`, `branch: ${worktree.branch}, in ${worktree.path}`] : []),
    ...(worker ? [`worker: ${worker}`] : []),
    ...(sessionId ? [`session: ${sessionId}`] : []),
  ];
  const words = plainText(output === undefined ? answer.trim() || text : JSON.stringify(output, null, 2)).trim();
  return [
    headline(task, result),
    ...facts.map((fact) => `  ${oneLine(fact, 2000)}`),
    ...(words ? [`  | ${words.replaceAll("\n", "\n  | ")}`] : []),
    "\n",
  ].join("\n");
}

function lastLines(text: string): string[] {
  return text
    .split("\n")
    .filter((line) => line.trim())
    .slice(-STDERR_LINES);
}
