import { SubagentError } from "../../acpclient/errors.js";
import { supervise } from "../../acpclient/process/supervise.js";
import type { Env } from "../../acpclient/request.js";
import { formatDuration, plainText } from "../../acpclient/text.js";
import { settlesWithin, unlessAborted } from "../../acpclient/waiting.js";

const TIMEOUT_MS = 30 * 60_000;
const TAIL_CHARS = 1500;

/** Where a package manager works. */
export interface Workplace {
  /** The folder that becomes the install folder. */
  cwd: string;
  env: Env;
  signal: AbortSignal;
}

/** Runs npm or uv to its end. Whatever it or a package's scripts start ends with it. */
export async function runManager(command: [string, ...string[]], { cwd, env, signal }: Workplace): Promise<void> {
  const [manager] = command;
  const child = await supervise(command, { cwd, env }).catch((cause: SubagentError) => {
    if (cause.code !== "not_installed") throw cause;
    const message = `This agent is a package that ${manager} installs, and ${manager} is not on PATH.`;
    throw new SubagentError("install_failed", message, `Install ${manager}, then run the command again.`, { cause });
  });
  let tail = "";
  child.stdout.resume();
  child.stderr.setEncoding("utf8").on("data", (text) => {
    tail = (tail + text).slice(-TAIL_CHARS);
  });
  child.stdin.end();
  const ended = await unlessAborted(settlesWithin(child.exited, TIMEOUT_MS), signal).finally(() =>
    child.stop({ eofMs: 0 }),
  );
  if (ended && (await child.exited).code === 0) return;
  const outcome = ended ? "failed" : `was still at work after ${formatDuration(TIMEOUT_MS)}`;
  const message = `${manager} ${outcome}:\n${plainText(tail).trim()}`;
  throw new SubagentError("install_failed", message, `Check ${manager}'s registry and proxy settings, then try again.`);
}
