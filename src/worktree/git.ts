import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import { guardSpawn } from "../acpclient/process/spawn.js";
import type { Env } from "../acpclient/request.js";
import { formatDuration, oneLine } from "../acpclient/text.js";
import { abortReason, onAbort } from "../acpclient/waiting.js";

/** Inside a git hook these point at the caller's repository and index, wherever a command runs. */
export const WITHOUT_REPOSITORY: Env = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_PREFIX: undefined,
};

const IDENTITY: Env = {
  GIT_AUTHOR_NAME: "subagent",
  GIT_AUTHOR_EMAIL: "subagent@localhost",
  GIT_COMMITTER_NAME: "subagent",
  GIT_COMMITTER_EMAIL: "subagent@localhost",
};

// Hooks may live among the files that the agent edits, so none runs.
const SETTINGS = [
  `core.hooksPath=${devNull}`,
  "core.fsmonitor=false",
  "core.ignoreStat=false",
  "core.splitIndex=false",
  "core.safecrlf=false",
  "core.quotePath=true",
  "submodule.recurse=false",
].flatMap((setting) => ["-c", setting]);

const ADMIN_TRIES = 8;
const TIMEOUT_MS = 600_000;
const OUTPUT_LIMIT = 64 << 20;

/** Runs git in one place. Every failure is a `SubagentError`. */
export class Git {
  constructor(
    private readonly cwd: string,
    private readonly env: Env = {},
    private readonly signal?: AbortSignal,
  ) {}

  /** The output, without its last newline. */
  async text(...args: string[]): Promise<string> {
    return (await this.bytes(...args)).toString().replace(/\n$/, "");
  }

  /** The object that `name` stands for, if there is one. */
  async resolve(name: string): Promise<string | undefined> {
    return (await this.text("rev-parse", "--revs-only", name)) || undefined;
  }

  /** The items of an output that `-z` has asked for. */
  async list(...args: string[]): Promise<string[]> {
    return (await this.bytes(...args)).toString().split("\0").slice(0, -1);
  }

  /** For commands that read every worktree's records and take shared locks, and so fail now and then beside another run. */
  async administer(...args: string[]): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        await this.text(...args);
        return;
      } catch (error) {
        if (tries === ADMIN_TRIES) throw error;
        await sleep(Math.random() * 50 * tries);
      }
    }
  }

  with(env: Env): Git {
    return new Git(this.cwd, { ...this.env, ...env }, this.signal);
  }

  commit(tree: string, parents: (string | undefined)[], message: string): Promise<string> {
    const flags = [...new Set(parents)].flatMap((parent) => (parent ? ["-p", parent] : []));
    return this.text("commit-tree", "--no-gpg-sign", ...flags, "-m", message, tree);
  }

  bytes(...args: string[]): Promise<Buffer> {
    return this.run(args);
  }

  /** `input` is a list for `-z --stdin`, as bytes if a name may be no UTF-8. Exit code `tolerated` is no failure. */
  async run(
    args: string[],
    { input, tolerated }: { input?: string[] | Buffer; tolerated?: number } = {},
  ): Promise<Buffer> {
    if (this.signal?.aborted) throw abortReason(this.signal);
    // In a group of its own, Ctrl-C at the terminal cannot cut short the saving of an agent's work.
    const detached = process.platform !== "win32";
    const child = guardSpawn(() =>
      execa("git", [...SETTINGS, ...args], {
        cwd: this.cwd,
        env: { ...WITHOUT_REPOSITORY, ...IDENTITY, GIT_TERMINAL_PROMPT: "0", LC_ALL: "C", ...this.env },
        ...(input
          ? { input: Array.isArray(input) ? input.map((item) => `${item}\0`).join("") : input }
          : { stdin: "ignore" }),
        encoding: "buffer",
        stripFinalNewline: false,
        maxBuffer: OUTPUT_LIMIT,
        detached,
        reject: false,
      }),
    );
    const kill = (): void => {
      try {
        if (child.pid) process.kill(detached ? -child.pid : child.pid);
      } catch {
        // It has just ended by itself.
      }
    };
    const timer = setTimeout(kill, TIMEOUT_MS);
    const unsubscribe = onAbort(this.signal, kill);
    const { failed, exitCode, code, isMaxBuffer, durationMs, stdout, stderr, shortMessage } = await child;
    clearTimeout(timer);
    unsubscribe();
    if (!failed || (tolerated && exitCode === tolerated))
      return Buffer.from(stdout.buffer, stdout.byteOffset, stdout.length);
    if (this.signal?.aborted) throw abortReason(this.signal);
    if (code === "ENOENT" && existsSync(this.cwd))
      throw worktreeError("A worktree needs git, which is not on PATH.", "Install git 2.38 or later.");
    let why = oneLine(new TextDecoder().decode(stderr) || String(shortMessage), 500);
    if (isMaxBuffer) why = `its output is larger than ${OUTPUT_LIMIT >> 20} MiB`;
    if (durationMs >= TIMEOUT_MS) why = `it did not end within ${formatDuration(TIMEOUT_MS)}`;
    const command = args.find((arg) => /^[a-z-]+$/.test(arg) && arg !== "-c");
    throw worktreeError(`git ${command} failed: ${why}`, "Mend what git reports, or run without `worktree`.");
  }
}

/** Whatever else goes wrong, such as a full disk, is the worktree's failure too. */
export function failingAs(what: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof SubagentError
      ? error
      : worktreeError(`${what}: ${messageOf(error)}`, "Mend that, and try again.");
  };
}

export function worktreeError(message: string, hint: string): SubagentError {
  return new SubagentError("worktree_failed", message, hint);
}
