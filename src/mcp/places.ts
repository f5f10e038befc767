import type { Ceiling } from "../ceiling/ceiling.js";
import { type Result, SubagentError } from "../index.js";

/** Where a run works. */
export interface Place {
  cwd: string;
  /** Whether it gets a new worktree, made from `cwd`. */
  worktree: boolean;
  /** Set when `cwd` is in the worktree of the session's earlier run: the folder which that was made from. */
  origin?: string;
}

/** Remembers where each session worked. Agents find sessions by folder, and work begun in a worktree must stay there. */
export class Places {
  readonly #bySession = new Map<string, Place>();

  constructor(private readonly ceiling: Ceiling) {}

  choose(wanted: { agent: string; cwd?: string; worktree?: boolean; resume?: string }): Place {
    const earlier = this.#bySession.get(`${wanted.agent} ${wanted.resume}`);
    if (!earlier) return { cwd: this.ceiling.folder(wanted.cwd), worktree: wanted.worktree === true };
    if (wanted.cwd !== undefined && ![earlier.cwd, earlier.origin].includes(this.ceiling.folder(wanted.cwd))) {
      const hint = "Leave out `cwd`, or leave out `resume` to start afresh elsewhere.";
      throw new SubagentError("invalid_request", `That session works in ${earlier.cwd}.`, hint);
    }
    const worktree = earlier.origin === undefined && (wanted.worktree ?? earlier.worktree);
    return { ...earlier, cwd: this.ceiling.folder(earlier.cwd), worktree };
  }

  remember(place: Place, { agent, sessionId, worktree }: Result): void {
    if (worktree) this.ceiling.admitWorktree(worktree.cwd);
    const next = worktree ? { cwd: worktree.cwd, worktree: false, origin: place.origin ?? place.cwd } : place;
    if (sessionId) this.#bySession.set(`${agent} ${sessionId}`, next);
  }
}
