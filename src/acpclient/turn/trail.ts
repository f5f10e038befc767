import type { Result } from "../result.js";

/** How far a task has come: all that it takes to go on from there. Each field is set before what it tells of. */
export interface Checkpoint {
  /** Which of the task's fallbacks is at work, from 1. */
  fallback?: number;
  agent?: string;
  /** The session that has the prompt. */
  sessionId?: string;
  /** A worktree that is `changing` is being made or removed, and holds no work. */
  worktree?: { id: string; stage: "changing" | "intact" | "gone" };
  acted?: boolean;
  changedFiles?: string[];
  result?: Result;
}

/** What is new in a checkpoint. `changedFiles` adds to the earlier ones, and `null` clears a field. */
export type Step = { [Name in keyof Checkpoint]?: Checkpoint[Name] | null };

export const START_OVER: Step = {
  ...{ fallback: null, agent: null, sessionId: null, worktree: null },
  ...{ acted: null, changedFiles: null, result: null },
};

export function advance(at: Checkpoint, { changedFiles, ...fields }: Step): void {
  for (const [name, value] of Object.entries(fields)) Object.assign(at, { [name]: value ?? undefined });
  if (changedFiles === null) at.changedFiles = undefined;
  for (const file of changedFiles ?? []) {
    at.changedFiles ??= [];
    at.changedFiles.push(file);
  }
}

/** Follows a task, so that it can go on after a crash or a pause. */
export class Trail {
  /** Whether a task that has acted, and whose session is lost, may go on in a new one. */
  mayRepeat = false;

  /** Only with a `save` that takes time. It is awaited before the agent gets a prompt or a grant. */
  saved: Promise<void> | undefined;

  /** `save` returns or resolves once the step is safe. If it fails, the task does not take that step. */
  constructor(
    readonly at: Checkpoint = {},
    private readonly save?: (step: Step) => Promise<void> | undefined,
  ) {}

  mark(step: Step): void {
    this.saved = this.save?.(step);
    this.saved?.catch(() => {});
    advance(this.at, step);
  }
}
