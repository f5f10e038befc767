// Remembers each folder's last session with each agent, for `run --continue`.
import { readFileSync, realpathSync } from "node:fs";
import { fingerprint } from "../acpclient/fingerprint.js";
import { inHome } from "../acpclient/paths.js";
import { writePrivateFile } from "../acpclient/private-file.js";
import { listWorktrees, type Request } from "../index.js";
import { invalid } from "../request/check-fields.js";

interface Stored {
  format: 1;
  sessionId: string;
  inWorktree: boolean;
}

export class LastSession {
  readonly #cwd: string;
  readonly #file: string;

  constructor(
    private readonly agent: string,
    { cwd = ".", command }: { cwd?: string; command?: string },
  ) {
    this.#cwd = realpathSync.native(cwd);
    this.#file = inHome(
      process.env,
      `.local/state/acp-subagents/last/${fingerprint([this.#cwd, agent, command])}.json`,
    );
  }

  /** What a request needs to go on with it. A session that worked in a worktree stays in one. */
  async continuing({ worktree }: Pick<Request, "worktree">): Promise<Pick<Request, "resume" | "worktree">> {
    const { sessionId, inWorktree } = this.#read();
    if (!inWorktree) return { resume: sessionId };
    const kept = (await listWorktrees({ cwd: this.#cwd })).find((one) => one.sessionId === sessionId);
    return { resume: sessionId, worktree: kept ?? worktree ?? true };
  }

  /** A run does not fail for a home folder that cannot be written. */
  remember(sessionId: string, { worktree, apply }: Request): void {
    const stored: Stored = { format: 1, sessionId, inWorktree: Boolean(worktree || apply) };
    try {
      writePrivateFile(this.#file, JSON.stringify(stored));
    } catch {
      // `--continue` then says that it knows no session.
    }
  }

  #read(): Stored {
    try {
      const stored = JSON.parse(readFileSync(this.#file, "utf8"));
      if (stored.format === 1 && stored.sessionId) return stored;
    } catch {
      // As if there were none.
    }
    const hint = "Leave out --continue to start one, or name one with --resume.";
    throw invalid(`No earlier session with ${this.agent} is known for ${this.#cwd}.`, hint);
  }
}
