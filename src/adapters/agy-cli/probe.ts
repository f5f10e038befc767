import type { Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { supervise } from "../../acpclient/process/supervise.js";
import { formatDuration } from "../../acpclient/text.js";
import { settlesWithin, unlessAborted } from "../../acpclient/waiting.js";

const MAX_OUTPUT = 4 * 1024 * 1024;

interface Probe {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a short agy command to its end. Its stdin is closed: before 1.1.23 an open one made it wait for ever. */
export async function probe(command: string[], site: Site, deadlineMs: number, signal: AbortSignal): Promise<Probe> {
  const child = await supervise(command, site);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      if (output[name].length < MAX_OUTPUT) output[name] += text;
    });
  }
  child.stdin.end();
  // Stopping also reads what is left in the pipes.
  const inTime = await unlessAborted(settlesWithin(child.exited, deadlineMs), signal).finally(() =>
    child.stop({ eofMs: 0, graceMs: 500 }),
  );
  if (inTime) return { code: (await child.exited).code, ...output };
  throw new SubagentError(
    "timeout",
    `\`${command.join(" ")}\` gave no answer in ${formatDuration(deadlineMs)}.`,
    "Run that command in a terminal to see what it waits for.",
  );
}
