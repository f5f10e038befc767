import { fstatSync } from "node:fs";
import { toFailure } from "../../acpclient/errors.js";
import { unstartedResult } from "../../acpclient/result.js";
import { createPool, type PoolOptions, progressLine, type Result, type Turn } from "../../index.js";
import { EXIT } from "../exit.js";
import { interruptSignal } from "../interrupt.js";
import { isTerminal, stdout } from "../output.js";
import { headline, jsonLine, textBlock } from "./print.js";
import { Tally } from "./tally.js";
import type { BatchTask, Named } from "./task.js";

/** Where a batch's tasks run. */
export interface Runner<Task> {
  /** `show` is told what the task is doing, from when it leaves the queue. `wasStored`: it had ended in an earlier run. */
  perform(task: Task, show?: (doing: string) => void): Promise<{ result: Result; wasStored: boolean }>;
  /** Cancels what has not ended. */
  close(): Promise<void>;
}

export function inPool(options: PoolOptions): Runner<BatchTask> {
  const pool = createPool(options);
  return {
    close: pool.close,
    async perform({ agent, request, key }, show) {
      let hasStarted = false;
      const follow = async (): Promise<void> => {
        hasStarted = true;
        if (!show) return;
        show("starting");
        for await (const event of turn.events) {
          const doing = progressLine(event);
          if (doing) show(doing);
        }
      };
      const turn: Turn = pool.start(agent, { ...request, id: key, onStart: () => void follow() });
      const result = await turn.wait();
      return { result, wasStored: !hasStarted && result.sessionId !== undefined };
    },
  };
}

/** Runs the tasks, prints each result as it ends, and resolves with the exit code. */
export async function runBatch<Task extends Named>(
  tasks: Task[],
  runner: Runner<NoInfer<Task>>,
  json = false,
): Promise<number> {
  const tally = new Tally(tasks.length);
  const table = canRedraw() ? new (await import("./table.js")).LiveTable(tally) : undefined;
  const signal = interruptSignal();
  signal.addEventListener("abort", () => {
    if (table) table.note = "Stopping. Press Ctrl-C again to leave at once.";
    void runner.close();
  });

  async function perform(task: Task): Promise<void> {
    let hasEnded = false;
    const { result, wasStored } = await runner
      .perform(task, table && ((doing) => hasEnded || table.show(task, doing)))
      // Such as a folder or an attachment that has gone since the file was checked.
      .catch((error) => ({ result: unstartedResult(task.agentName, toFailure(error)), wasStored: false }));
    hasEnded = true;
    tally.add(result, wasStored);
    table?.remove(task);
    // The totals say enough about tasks that an interrupt found in the queue.
    const isNews = result.status !== "cancelled" || result.durationMs > 0;
    if (json || isNews) stdout.write(json ? jsonLine(task, result) : textBlock(task, result));
    if (isNews && process.stderr.isTTY && !process.stdout.isTTY) process.stderr.write(`${headline(task, result)}\n`);
  }

  await Promise.all(tasks.map(perform));
  await runner.close();
  table?.close();
  process.stderr.write(tally.summary());
  return signal.aborted ? EXIT.interrupted : tally.exitCode;
}

// The reader of a pipe may print to the same terminal at any moment, and a redraw would erase that.
function canRedraw(): boolean {
  if (!isTerminal(process.stderr)) return false;
  const target = fstatSync(process.stdout.fd);
  return !target.isFIFO() && !target.isSocket();
}
