import type { ChildProcess } from "node:child_process";
import { mkdirSync } from "node:fs";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { execa } from "execa";
import { messageOf, SubagentError } from "../errors.js";
import type { Env } from "../request.js";
import { settlesWithin } from "../waiting.js";
import { census } from "./census.js";
import { markVariable, newMark } from "./mark.js";
import { removeScratch } from "./scratch.js";
import { guardSpawn } from "./spawn.js";
import { ProcessTree } from "./tree.js";
import { startWatchdog, type Watchdog } from "./watchdog.js";

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface StopOptions {
  /** How long the program may take to leave by itself once its stdin is closed. Default 500 ms. */
  eofMs?: number;
  /** How long the tree may take between `signal` and KILL. Default 2,500 ms. */
  graceMs?: number;
  /** Default `SIGTERM`. */
  signal?: NodeJS.Signals;
}

/** A program whose descendants and temp folder end with it, even if the host is killed. */
export interface Supervised {
  readonly pid: number;
  /** Its private temp folder. */
  readonly scratch: string;
  readonly stdin: Writable;
  /** Start reading both in the tick in which `supervise` resolves. */
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves when the program itself ends. Its descendants run on until `stop()`. */
  readonly exited: Promise<Exit>;
  /** Lets the host exit while the program runs; the watchdog then cleans up. */
  unref(): void;
  /** Closes stdin, signals the tree, then kills it. Resolves once nothing is left, and never rejects. Always call it. */
  stop(options?: StopOptions): Promise<void>;
}

const DRAIN_MS = 200;

/**
 * Starts `command` in a process group and a temp folder of its own. `env` is its whole environment. A function gives
 * the command once that folder exists.
 */
export async function supervise(
  command: readonly string[] | ((scratch: string) => string[]),
  options: { cwd: string; env: Env },
): Promise<Supervised> {
  let [program = "the agent", ...args] = typeof command === "function" ? [] : command;
  const mark = newMark();
  // Not a secret: `mkdir` fails on a name that is taken. Short, as Windows and Unix sockets both limit path lengths.
  const scratch = join(tmpdir(), `acp-${Number(mark).toString(36)}`);
  const watchdog = startWatchdog(mark, scratch);
  try {
    mkdirSync(scratch, { mode: 0o700 });
    if (typeof command === "function") [program = "", ...args] = command(scratch);
    const child = guardSpawn(() =>
      execa(program, args, {
        cwd: options.cwd,
        env: { ...options.env, [markVariable(mark)]: "1", TMPDIR: scratch, TEMP: scratch, TMP: scratch },
        extendEnv: false,
        detached: process.platform !== "win32",
        cleanup: false,
        buffer: false,
        reject: false,
      }),
    );
    if (child.pid === undefined) throw (await child).cause;
    return watch(child.nodeChildProcess, ProcessTree.of(mark, child.pid), scratch, watchdog);
  } catch (cause) {
    await Promise.all([removeScratch(scratch), watchdog.dismiss()]);
    throw spawnError(program, cause);
  }
}

function spawnError(program: string, cause: unknown): SubagentError {
  const { code, syscall } = (cause ?? {}) as NodeJS.ErrnoException;
  const message = `Could not start ${program}: ${messageOf(cause)}`;
  if (syscall === "mkdir")
    return new SubagentError("crashed", message, "Point TMPDIR at a writable folder.", { cause });
  return code === "ENOENT" || code === "EACCES" || code === "ENOEXEC"
    ? new SubagentError("not_installed", message, "Check that the file exists and is an executable program.", { cause })
    : new SubagentError("crashed", message, "Free some memory or file descriptors, or run fewer at once.", { cause });
}

function watch(child: ChildProcess, tree: ProcessTree, scratch: string, watchdog: Watchdog): Supervised {
  const pipes = [child.stdin, child.stdout, child.stderr] as [Socket, Socket, Socket];
  const [stdin, stdout, stderr] = pipes;
  for (const pipe of pipes) pipe.on("error", () => {});
  const exited = new Promise<Exit>((resolve) => child.once("exit", (code, signal) => resolve({ code, signal })));
  const closed = new Promise((resolve) => child.once("close", resolve));

  // Descendants that drop both the mark and the group can be found only while their parent lives.
  census.watch(tree, watchdog.update);

  async function stop({ eofMs = 500, graceMs = 2500, signal }: StopOptions = {}): Promise<void> {
    await census.scan().catch(() => {});
    stdin.end();
    await settlesWithin(exited, eofMs);
    await census.terminate(tree, graceMs, signal).catch(() => {
      child.kill("SIGKILL");
      // The host cannot read the process table, as when it has no file descriptor left. The watchdog has its own.
      return watchdog.handOver();
    });
    await Promise.all([settlesWithin(closed, DRAIN_MS), removeScratch(scratch).then(watchdog.dismiss)]);
    for (const pipe of pipes) pipe.destroy();
  }

  let stopped: Promise<void> | undefined;
  return {
    pid: child.pid as number,
    scratch,
    stdin,
    stdout,
    stderr,
    exited,
    unref() {
      child.unref();
      for (const pipe of pipes) pipe.unref();
    },
    stop(options) {
      stopped ??= stop(options);
      return stopped;
    },
  };
}
