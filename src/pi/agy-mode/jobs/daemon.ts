import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Pi } from "../../host/api.js";
import { agentDir, resolvePath } from "../../host/config-file.js";
import { Log } from "./log.js";
import type { Runner } from "./task.js";

const KILL = { eofMs: 0, graceMs: 3000 };

/** Runs a command as pi's bash would, but with stdin open and under supervision: it ends even if pi is killed. */
export async function startDaemon(pi: Pi, command: string, cwd: string): Promise<Runner> {
  const { supervise } = await import("../../../index.js");
  const { shellPath, shellCommandPrefix } = pi.getSettings();
  const shell = shellPath ? resolvePath(cwd, shellPath) : defaultShell();
  // Supervision's own temp folder goes when the task ends, and would take with it what the command left there.
  const temp = ["TMPDIR", "TEMP", "TMP"].map((name) => {
    const value = process.env[name];
    return value === undefined ? `unset ${name}` : `${name}=${quote(value)}`;
  });
  const script = `exec 2>&1 9>&1; ${temp.join("; ")}; ${shellCommandPrefix ? `${shellCommandPrefix}\n` : ""}${command}`;
  const env = { ...process.env, PATH: [join(agentDir(), "bin"), process.env.PATH].join(delimiter) };
  const log = new Log();
  const child = await supervise([shell, "-c", script], { cwd, env }).catch((error) => {
    log.remove();
    throw error;
  });
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => log.append(chunk));
  child.unref();
  // `server >log &` leaves the shell at once. The task lasts while anything holds its output, if only as descriptor 9.
  const closed = new Promise((resolve) => child.stdout.once("close", resolve));
  return {
    log,
    ended: closed.then(() => child.exited).finally(() => child.stop(KILL)),
    stop: () => void child.stop(KILL),
    write: (text) => void child.stdin.write(text),
  };
}

// Not the library's own: importing that would load the whole library whenever pi starts.
export function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function defaultShell(): string {
  const usual = process.platform === "win32" ? join(process.env.ProgramFiles ?? "", "Git/bin/bash.exe") : "/bin/bash";
  return existsSync(usual) ? usual : "bash";
}
