import { setTimeout as sleep } from "node:timers/promises";
import { type ProcessTable, processTable } from "./table.js";
import type { ProcessTree } from "./tree.js";

const KILL_WAIT_MS = 2000;
/** After a longer pause between two scans, an id may have passed to another process unseen. */
const STRANGERS_KEPT_MS = 2000;

/** Keeps all of the host's process trees up to date, from one scan of the process table. */
export class Census {
  readonly #trees = new Map<ProcessTree, (members: string) => void>();
  /** Processes of no tree, which need no second look for as long as their id stays listed. */
  #strangers = new Set<number>();
  #scannedAt = 0;
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly table: ProcessTable) {}

  /** Follows a tree until it is terminated. `onChange` gets its `toString()`, now and whenever that changes. */
  watch(tree: ProcessTree, onChange: (members: string) => void = () => {}): void {
    this.#trees.set(tree, onChange);
    for (const pid of tree.members.keys()) this.#strangers.delete(pid);
    onChange(String(tree));
    const everyMs = this.table.trackEveryMs;
    if (everyMs) this.#timer ??= setInterval(() => void this.scan(), everyMs).unref();
  }

  /** Resolves after a scan that began after the call. Callers that wait at the same time share it. */
  scan(): Promise<void> {
    this.#next ??= this.#running.then(() => this.#scanNow());
    this.#running = this.#next.catch(() => {});
    return this.#next;
  }

  /** Sends `first` to every member, and KILL to those left after `graceMs`. Resolves once all are gone. */
  async terminate(tree: ProcessTree, graceMs: number, first: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (!this.#trees.has(tree)) this.watch(tree);
    const killAt = performance.now() + graceMs;
    const asked = new Set<number>();
    let killingSince = Infinity;
    try {
      for (let pause = 1; ; pause = Math.min(pause * 2, 50)) {
        await this.scan();
        const now = performance.now();
        // A process stuck in the kernel, or run by another user, survives KILL. Waiting for it would be a hang.
        if (tree.members.size === 0 || now - killingSince > KILL_WAIT_MS) return;
        if (now >= killAt) killingSince = Math.min(killingSince, now);
        for (const pid of tree.members.keys()) {
          if (now >= killAt || !asked.has(pid)) signal(pid, now >= killAt ? "SIGKILL" : first);
          asked.add(pid);
        }
        await sleep(pause);
      }
    } finally {
      this.#trees.delete(tree);
      if (this.#trees.size === 0) this.#timer = void clearInterval(this.#timer);
    }
  }

  async #scanNow(): Promise<void> {
    this.#next = undefined;
    // A tree that is born while the table is being read may be missing from it.
    const trees = [...this.#trees];
    const known = Date.now() - this.#scannedAt < STRANGERS_KEPT_MS ? this.#strangers : new Set();
    const strangers = new Set<number>();
    const rows = await this.table.list((pid) => !(known.has(pid) && strangers.add(pid)));
    const owners = new Map(trees.flatMap(([tree]) => Array.from(tree.members.keys(), (pid) => [pid, tree] as const)));
    for (const [tree, onChange] of trees) {
      const before = String(tree);
      const unclaimed = rows.filter(({ pid }) => (owners.get(pid) ?? tree) === tree);
      tree.update(unclaimed, this.table.tolerance);
      if (String(tree) !== before) onChange(String(tree));
    }
    const all = [...this.#trees.keys()];
    for (const row of rows) if (!owners.has(row.pid) && all.every((tree) => tree.excludes(row))) strangers.add(row.pid);
    this.#strangers = strangers;
    this.#scannedAt = Date.now();
  }
}

export const census: Census = new Census(processTable);

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It ended since the scan.
  }
}
