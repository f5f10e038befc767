import { SubagentError } from "../acpclient/errors.js";
import type { Usage } from "../acpclient/events.js";
import { withinStartLimit, withinTotalLimit } from "../acpclient/limits.js";
import { addUsage, type Result } from "../acpclient/result.js";
import { runOnce } from "../acpclient/run.js";
import { Account, Meter } from "../acpclient/turn/budget.js";
import { createTurn, type Turn, type TurnIo } from "../acpclient/turn/turn.js";
import { type AgentRef, findBuiltIn, resolveAgent } from "../adapters/index.js";
import { checkSessionOptions } from "../request/check-request.js";
import { performTask } from "../task.js";
import { BackgroundRuns } from "./background.js";
import { type Candidate, candidatesFor, tryInTurn } from "./fallback.js";
import { ignoringErrors } from "./listeners.js";
import { checkPoolOptions, checkWarmOptions } from "./options.js";
import { Scheduler } from "./scheduler.js";
import type { Pool, PoolOptions, Task, WarmOptions } from "./types.js";
import { WarmProcesses } from "./warm.js";

/** Throws what a pool's `start` would throw, and starts nothing. */
export function validateTask(agent: AgentRef, task: Task): void {
  candidatesFor(agent, task);
}

/** Runs many tasks within limits. It starts nothing until it is given a task or told to `warm`. */
export function createPool(options: PoolOptions = {}): Pool {
  const { concurrency = 4, perAgent = {}, warmIdleMs = 300_000, budget } = checkPoolOptions(options);
  const limits = Object.entries(perAgent).map(([name, limit]) => [findBuiltIn(name)?.name ?? name, limit]);
  const scheduler = new Scheduler(concurrency, Object.fromEntries(limits));
  const warmProcesses = new WarmProcesses(warmIdleMs);
  const background = new BackgroundRuns(submit);
  const account = budget && new Account(budget, "pool");
  const unfinished = new Set<Turn>();
  let usage: Usage | undefined;
  let closing: Promise<void> | undefined;

  function submit(ref: AgentRef, task: Task, onAdmitted?: () => void): { agent: string; turn: Turn } {
    const candidates = candidatesFor(ref, task);
    const agent = candidates[0].resolved.adapter.name;
    const { resume, onStart } = task;
    let startedAt: number | undefined;
    let durationMs = 0;

    const turn = createTurn(agent, task, async (ofTurn) => {
      const io = { ...ofTurn, account };
      if (closing) throw closedError();
      const place = scheduler.join(resume && `${agent} ${resume}`);
      const result = await tryInTurn(candidates, io, async (candidate) => {
        await place.acquire(candidate.resolved.adapter.name, io.signal);
        const usedUp = account?.failure(true);
        if (usedUp) throw SubagentError.from(usedUp);
        if (startedAt === undefined) {
          startedAt = performance.now();
          onAdmitted?.();
          if (onStart) ignoringErrors(onStart);
        }
        return performTask(candidate.resolved, candidate.request, io, (request) =>
          runInPlace({ ...candidate, request }, io),
        );
      });
      place.leave();
      unfinished.delete(turn);
      usage = addUsage(usage, result.usage && { ...result.usage });
      durationMs = startedAt === undefined ? 0 : Math.round(performance.now() - startedAt);
      return result;
    });
    if (!closing) unfinished.add(turn);
    // Time in the queue says nothing about the task.
    const timed = (result: Result): Result => Object.assign(result, { durationMs });
    return {
      agent,
      turn: { ...turn, wait: () => turn.wait().then(timed), cancel: () => turn.cancel().then(timed) },
    };
  }

  function runInPlace({ ref, resolved, request }: Candidate, io: TurnIo): Promise<Result> {
    const shelf = warmProcesses.shelfFor(ref, request);
    // A task that is refused for its budget would leave the process that it took unclosed.
    Meter.for(resolved.adapter, request.budget, account);
    if (!shelf) return runOnce(resolved, request, io);
    return withinTotalLimit(request, io.signal, async (signal) => {
      const connection = await withinStartLimit(request, signal, (limited) => shelf.take(request, limited));
      const result = await runOnce(resolved, request, { ...io, signal }, connection);
      // A process can die on the shelf unnoticed. With no session it never saw the prompt.
      const wasDead = connection && result.error?.code === "crashed" && result.sessionId === undefined;
      return wasDead ? runOnce(resolved, request, { ...io, signal }) : result;
    });
  }

  async function warm(ref: AgentRef, warmOptions: WarmOptions = {}): Promise<void> {
    const { count = 1, ...rest } = checkWarmOptions(warmOptions);
    const checked = checkSessionOptions(rest);
    if (closing) throw closedError();
    await warmProcesses.stock(ref, resolveAgent(ref, checked.env), checked, count);
  }

  function close(): Promise<void> {
    closing ??= Promise.all([...Array.from(unfinished, (turn) => turn.cancel()), warmProcesses.close()]).then(() =>
      background.settled(),
    );
    return closing;
  }

  const start = <Output, Inputs>(ref: AgentRef, task: Task<Output, Inputs>): Turn<Output> =>
    submit(ref, task as Task).turn as Turn<Output>;
  return {
    start,
    run: async (ref, task) => start(ref, task).wait(),
    warm,
    background,
    get usage() {
      return usage && { ...usage };
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

function closedError(): SubagentError {
  return new SubagentError("closed", "The pool is closed.", "Create a new one with `createPool()`.");
}
