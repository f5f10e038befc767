import { fstatSync } from "node:fs";
import { toFailure } from "../../acpclient/errors.js";
import { unstartedResult } from "../../acpclient/result.js";
import { createPool, type PoolOptions, type Result, type Turn } from "../../index.js";
import { describeUsage } from "../describe-usage.js";
import { EXIT } from "../exit.js";
import { interruptSignal } from "../interrupt.js";
import { isTerminal, stdout } from "../output.js";
import { headline, jsonLine, textBlock } from "./print.js";
import { Tally } from "./tally.js";
import type { BatchTask } from "./task.js";

export interface BatchOptions extends PoolOptions {
  json?: boolean;
}

/** Runs the tasks, prints each result as it ends, and resolves with the exit code. */
export async function runBatch(tasks: BatchTask[], { json, ...limits }: BatchOptions): Promise<number> {
  const tally = new Tally(tasks.length);
  const pool = createPool(limits);
  const table = canRedraw() ? new (await import("./table.js")).LiveTable(tally) : undefined;
  const signal = interruptSignal();
  signal.addEventListener("abort", () => {
    if (table) table.note = "Stopping. Press Ctrl-C again to leave at once.";
    void pool.close();
  });

  function print(task: BatchTask, result: Result, started: boolean): void {
    tally.add(result);
    table?.remove(task);
    // The totals say enough about tasks that an interrupt found in the queue.
    const isNews = started || result.status !== "cancelled";
    if (json || isNews) stdout.write(json ? jsonLine(task, result) : textBlock(task, result));
    if (isNews && process.stderr.isTTY && !process.stdout.isTTY) process.stderr.write(`${headline(task, result)}\n`);
  }

  async function perform(task: BatchTask): Promise<void> {
    let started = false;
    let turn: Turn;
    const onStart = (): void => {
      started = true;
      void table?.follow(task, turn);
    };
    try {
      turn = pool.start(task.agent, { ...task.request, onStart });
    } catch (error) {
      // A folder or an attachment has gone since the file was checked.
      return print(task, unstartedResult(task.agentName, toFailure(error)), false);
    }
    print(task, await turn.wait(), started);
  }

  await Promise.all(tasks.map(perform));
  await pool.close();
  table?.close();
  const tokens = pool.usage ? `; ${describeUsage(pool.usage)}` : "";
  process.stderr.write(`${tally.describe()}${tokens}\n`);
  return signal.aborted ? EXIT.interrupted : tally.exitCode;
}

// The reader of a pipe may print to the same terminal at any moment, and a redraw would erase that.
function canRedraw(): boolean {
  if (!isTerminal(process.stderr)) return false;
  const target = fstatSync(process.stdout.fd);
  return !target.isFIFO() && !target.isSocket();
}
