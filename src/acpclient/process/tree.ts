import { setTimeout as sleep } from "node:timers/promises";
import { type ProcessRow, type ProcessTable, processTable } from "./table.js";

const KILL_WAIT_MS = 2000;

/**
 * The processes that descend from one spawn. A process belongs if it carries the mark, or if its parent
 * or group leader belongs. Each is remembered with its start time, so that a reused id is never signalled.
 */
export class ProcessTree {
  #members: Map<number, number>;
  /** Processes found not to belong, which need no second look for as long as their id stays listed. */
  #strangers = new Set<number>();
  readonly #born: number;

  /** `saved` is another tree's `toString()`: its members, and when its root started. No member is older than that. */
  constructor(
    private readonly mark: string,
    saved: string,
    private readonly table: ProcessTable = processTable,
  ) {
    const pairs = [...saved.matchAll(/(\d+):(\d+)/g)].map(
      ([, pid, started]) => [Number(pid), Number(started)] as const,
    );
    this.#members = new Map(pairs);
    this.#born = Number(/@(-?\d+)/.exec(saved)?.[1] ?? 0);
  }

  static of(mark: string, root: number, table: ProcessTable = processTable): ProcessTree {
    const started = table.startOf(root);
    return new ProcessTree(mark, `${root}:${started}@${started - table.tolerance}`, table);
  }

  toString(): string {
    return `${[...this.#members].map(([pid, started]) => `${pid}:${started}`).join(",")}@${this.#born}`;
  }

  /** Finds the living members. */
  async scan(): Promise<number[]> {
    const strangers = new Set<number>();
    const rows = await this.table.list((pid) => {
      if (this.#strangers.has(pid)) strangers.add(pid);
      return !strangers.has(pid);
    });
    const marked = new Set<number>();
    for (const row of rows) {
      const carries = row.started >= this.#born && row.carries(this.mark);
      if (carries) marked.add(row.pid);
      else if (carries === false) strangers.add(row.pid);
    }
    this.#members = this.#findMembers(rows, marked);
    for (const pid of this.#members.keys()) strangers.delete(pid);
    this.#strangers = strangers;
    return [...this.#members.keys()];
  }

  #findMembers(rows: ProcessRow[], marked: Set<number>): Map<number, number> {
    const { tolerance } = this.table;
    // The dead stay ancestors for this one scan: their children may still name them.
    const ancestors = new Map(this.#members);
    for (const { pid, started } of rows) {
      if (Math.abs(started - (ancestors.get(pid) ?? started)) > tolerance) ancestors.delete(pid);
    }
    const follows = (row: ProcessRow, pid: number): boolean =>
      row.started >= (ancestors.get(pid) ?? Infinity) - tolerance;

    const members = new Map<number, number>();
    const young = rows.filter((row) => row.started >= this.#born && row.pid !== process.pid);
    for (let size = -1; size !== members.size; ) {
      size = members.size;
      for (const row of young) {
        const related = ancestors.has(row.pid) || follows(row, row.parent) || follows(row, row.group);
        if (!related && !marked.has(row.pid)) continue;
        members.set(row.pid, row.started);
        ancestors.set(row.pid, row.started);
      }
    }
    return members;
  }

  /** Sends `first` to every member, and KILL to those left after `graceMs`. Resolves once all are gone. */
  async terminate(graceMs: number, first: NodeJS.Signals = "SIGTERM"): Promise<void> {
    const killAt = performance.now() + graceMs;
    const asked = new Set<number>();
    let killingSince = Infinity;
    for (let pause = 1; ; pause = Math.min(pause * 2, 50)) {
      const living = await this.scan();
      const now = performance.now();
      // A process stuck in the kernel, or run by another user, survives KILL. Waiting for it would be a hang.
      if (living.length === 0 || now - killingSince > KILL_WAIT_MS) return;
      if (now >= killAt) killingSince = Math.min(killingSince, now);
      for (const pid of living) {
        if (now >= killAt) signal(pid, "SIGKILL");
        else if (!asked.has(pid)) signal(pid, first);
        asked.add(pid);
      }
      await sleep(pause);
    }
  }
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It ended since the scan.
  }
}
