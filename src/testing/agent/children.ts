import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { identify } from "../process-ids.js";
import type { ChildStep } from "../script.js";
import type { Exchange } from "./exchange.js";

/** How long anything stays that a client fails to end. */
export const LINGER_SECONDS = 600;

/** Starts a process that outlives the agent. Resolves with its id once it is as stubborn as the step says. */
export async function spawnChild(step: ChildStep): Promise<number> {
  const { spawn } = await import("node:child_process");
  const output = step.holdPipes ? "inherit" : "ignore";
  const env = step.clearEnv ? { PATH: process.env.PATH } : process.env;
  if (process.platform === "win32") {
    const code = `setTimeout(() => {}, ${LINGER_SECONDS * 1000})`;
    return spawn(process.execPath, ["-e", code], { env, detached: true, stdio: ["ignore", output, output] })
      .pid as number;
  }

  // Node cannot start a process group without a session; a shell with job control can.
  const ownGroup = step.spawn === "group";
  const sleeper = `sleep ${LINGER_SECONDS} 3>&-`;
  const line = [
    step.ignoreTerm ? "trap '' TERM INT HUP;" : "",
    ownGroup ? "set -m;" : "",
    ownGroup || step.orphan ? `${sleeper} & echo $! >&3; ${step.orphan ? "" : "wait"}` : `echo $$ >&3; exec ${sleeper}`,
  ];
  const shell = spawn(ownGroup ? "bash" : "/bin/sh", ["-c", line.join(" ")], {
    env,
    detached: step.spawn === "session",
    stdio: ["ignore", output, output, "pipe"],
  });
  const [[pid]] = await Promise.all([
    once(shell.stdio[3] as Readable, "data"),
    once(shell, step.orphan ? "exit" : "spawn"),
  ]);
  return Number(String(pid));
}

/** Runs a line in a shell, in the session's folder. A cancel ends the shell. */
export async function runCommand(line: string, exchange: Exchange): Promise<{ exitCode: number; output: string }> {
  const { signal, cwd } = exchange;
  const { spawn } = await import("node:child_process");
  signal.throwIfAborted();
  const shell = spawn(line, { shell: true, cwd, signal, stdio: ["ignore", "pipe", "pipe"] });
  if (shell.pid) exchange.runtime.note({ related: identify(shell.pid) });
  let output = "";
  for (const stream of [shell.stdout, shell.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
  }
  const [exitCode] = await once(shell, "close");
  return { exitCode: exitCode ?? 1, output };
}

export function litter(): void {
  const folder = mkdtempSync(join(tmpdir(), "_MEI"));
  const locked = join(folder, "read-only");
  mkdirSync(locked);
  for (const parent of [folder, locked]) writeFileSync(join(parent, "litter.bin"), Buffer.alloc(4096));
  chmodSync(locked, 0o500);
}
