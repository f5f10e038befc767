import { createLogUpdate } from "log-update";
import { oneLine } from "../../index.js";
import type { Tally } from "./tally.js";
import type { Named } from "./task.js";

const REDRAW_MS = 100;

interface Row {
  startedAt: number;
  doing: string;
}

/** The running tasks and the totals, redrawn in place on stderr. */
export class LiveTable {
  /** Shown under the totals. */
  note = "";

  readonly #rows = new Map<Named, Row>();
  readonly #draw = createLogUpdate(process.stderr, { showCursor: true });
  readonly #timer = setInterval(() => this.#redraw(this.#frame()), REDRAW_MS);
  #shown = "";

  constructor(private readonly tally: Tally) {}

  /** Shows a task that has left the queue, until `remove`. */
  show(task: Named, doing: string): void {
    this.#rows.set(task, { startedAt: this.#rows.get(task)?.startedAt ?? performance.now(), doing });
  }

  /** Leaves the screen clear until the next redraw, so that the task's result can be printed. */
  remove(task: Named): void {
    this.#rows.delete(task);
    this.#redraw("");
  }

  close(): void {
    clearInterval(this.#timer);
    this.#redraw("");
  }

  // Always in full. log-update's patch of a frame that grows on the last row loses count, and then erases a result.
  #redraw(frame: string): void {
    if (frame === this.#shown) return;
    this.#shown = frame;
    this.#draw.clear();
    if (frame) this.#draw(frame);
  }

  #frame(): string {
    const room = Math.max(1, (process.stderr.rows || 24) - 5);
    const cells = [...this.#rows].slice(0, room).map(([{ id, agentName }, { startedAt, doing }]) => {
      return [oneLine(String(id), 24), oneLine(agentName, 16), clock(performance.now() - startedAt), doing];
    });
    const lines = [
      ...(cells.length > 0 ? aligned([["TASK", "AGENT", "TIME", "DOING"], ...cells]) : []),
      ...(this.#rows.size > room ? [`and ${this.#rows.size - room} more`] : []),
      this.tally.describe(this.#rows.size),
      ...(this.note ? [this.note] : []),
    ];
    const width = (process.stderr.columns || 80) - 1;
    return lines.map((line) => (line.length > width ? `${line.slice(0, width - 1)}…` : line)).join("\n");
  }
}

function aligned(rows: string[][]): string[] {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

function clock(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}
