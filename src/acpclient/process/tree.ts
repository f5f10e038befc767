import { type ProcessRow, type ProcessTable, processTable } from "./table.js";

/**
 * The processes that descend from one spawn. A process belongs if it carries the mark, or if its parent
 * or group leader belongs. Each is remembered with its start time, so that a reused id is never signalled.
 */
export class ProcessTree {
  /** Start times by id, as of the last `update`. */
  members: Map<number, number>;
  readonly #born: number;

  /** `saved` is another tree's `toString()`: its members, and when its root started. No member is older than that. */
  constructor(
    private readonly mark: string,
    saved: string,
  ) {
    this.members = new Map([...saved.matchAll(/(\d+):(\d+)/g)].map(([, pid, at]) => [Number(pid), Number(at)]));
    this.#born = Number(/@(-?\d+)/.exec(saved)?.[1] ?? 0);
  }

  static of(mark: string, root: number, table: ProcessTable = processTable): ProcessTree {
    const started = table.startOf(root);
    return new ProcessTree(mark, `${root}:${started}@${started - table.tolerance}`);
  }

  toString(): string {
    return `${[...this.members].map(([pid, started]) => `${pid}:${started}`).join(",")}@${this.#born}`;
  }

  /** Whether the process does not belong, and never will. */
  excludes(row: ProcessRow): boolean {
    return !this.members.has(row.pid) && (row.started < this.#born || row.carries(this.mark) === false);
  }

  /** Finds the living members among `rows`. */
  update(rows: ProcessRow[], tolerance: number): void {
    // The dead stay ancestors for this one look: their children may still name them.
    const ancestors = new Map(this.members);
    for (const { pid, started } of rows) {
      if (Math.abs(started - (ancestors.get(pid) ?? started)) > tolerance) ancestors.delete(pid);
    }
    const follows = (row: ProcessRow, pid: number): boolean =>
      row.started >= (ancestors.get(pid) ?? Infinity) - tolerance;

    this.members = new Map();
    const young = rows.filter((row) => row.started >= this.#born && row.pid !== process.pid);
    for (let size = -1; size !== this.members.size;) {
      size = this.members.size;
      for (const row of young) {
        const related = ancestors.has(row.pid) || follows(row, row.parent) || follows(row, row.group);
        if (!related && !row.carries(this.mark)) continue;
        this.members.set(row.pid, row.started);
        ancestors.set(row.pid, row.started);
      }
    }
  }
}
