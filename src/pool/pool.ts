import { checkSessionOptions } from "../acpclient/check-request.js";
import { SubagentError } from "../acpclient/errors.js";
import type { Usage } from "../acpclient/events.js";
import { withinStartLimit, withinTotalLimit } from "../acpclient/limits.js";
import { addUsage, type Result } from "../acpclient/result.js";
import { createTurn, type Turn, type TurnIo } from "../acpclient/turn.js";
import { isWire } from "../acpclient/wire-values.js";
import { type AgentRef, resolveAgent } from "../adapters/index.js";
import { BackgroundRuns } from "./background.js";
import { type Candidate, candidatesFor, tryInTurn } from "./fallback.js";
import { badOption, checkKeys, checkPoolOptions, ignoringErrors } from "./options.js";
import { Scheduler } from "./scheduler.js";
import { performTask } from "./task.js";
import type { Pool, PoolOptions, Task, WarmOptions } from "./types.js";
import { WarmProcesses } from "./warm.js";

const WARM_KEYS = ["count", "cwd", "env", "startTimeoutMs", "shutdownTimeoutMs", "record"];
const MOST_WARM = 64;

/** Runs many tasks within limits. It starts nothing until it is given a task or told to `warm`. */
export function createPool(options: PoolOptions = {}): Pool {
  const { concurrency, perAgent, warmIdleMs } = checkPoolOptions(options);
  const scheduler = new Scheduler(concurrency, perAgent);
  const warmProcesses = new WarmProcesses(warmIdleMs);
  const background = new BackgroundRuns(submit);
  const unfinished = new Set<Turn>();
  let usage: Usage | undefined;
  let closing: Promise<void> | undefined;

  function submit(ref: AgentRef, task: Task, onAdmitted?: () => void): { agent: string; turn: Turn } {
    if (!isWire(task as unknown)) {
      throw new SubagentError(
        "invalid_request",
        "The task is not an object.",
        'Pass one such as { prompt: "Review" }.',
      );
    }
    const { fallback, onStart = () => {}, ...request } = task;
    if (typeof onStart !== "function") throw badOption("onStart", "a function", onStart);
    const candidates = candidatesFor(ref, request, fallback);
    const agent = candidates[0].agent.adapter.name;
    let startedAt: number | undefined;
    let durationMs = 0;

    const turn = createTurn(agent, request.signal, async (io) => {
      if (closing) throw closedError();
      const place = scheduler.join(request.resume && `${agent} ${request.resume}`);
      const result = await tryInTurn(candidates, io, async (candidate) => {
        await place.acquire(candidate.agent.adapter.name, io.signal);
        if (startedAt === undefined) {
          startedAt = performance.now();
          onAdmitted?.();
          ignoringErrors(onStart);
        }
        return perform(candidate, io);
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
      turn: { events: turn.events, wait: () => turn.wait().then(timed), cancel: () => turn.cancel().then(timed) },
    };
  }

  function perform({ ref, agent, request }: Candidate, io: TurnIo): Promise<Result> {
    const shelf = request.worktree ? undefined : warmProcesses.shelfFor(ref, request);
    if (!shelf) return performTask(agent, request, io);
    return withinTotalLimit(request, io.signal, async (signal) => {
      const connection = await withinStartLimit(request, signal, (limited) => shelf.take(limited));
      const result = await performTask(agent, request, { ...io, signal }, connection);
      // A process can die on the shelf unnoticed. With no session it never saw the prompt.
      const wasDead = connection && result.error?.code === "crashed" && result.sessionId === undefined;
      return wasDead ? performTask(agent, request, { ...io, signal }) : result;
    });
  }

  async function warm(ref: AgentRef, warmOptions: WarmOptions = {}): Promise<void> {
    checkKeys("the options of `warm`", warmOptions, WARM_KEYS);
    const { count = 1, ...rest } = warmOptions;
    if (!Number.isInteger(count) || count < 0 || count > MOST_WARM) {
      throw badOption("count", `a whole number from 0 to ${MOST_WARM}`, count);
    }
    const checked = checkSessionOptions(rest);
    if (closing) throw closedError();
    await warmProcesses.stock(ref, resolveAgent(ref, { ...process.env, ...checked.env }), checked, count);
  }

  function close(): Promise<void> {
    closing ??= Promise.all([...Array.from(unfinished, (turn) => turn.cancel()), warmProcesses.close()]).then(() =>
      background.settled(),
    );
    return closing;
  }

  const start = <Output>(ref: AgentRef, task: Task<Output>): Turn<Output> => submit(ref, task).turn as Turn<Output>;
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
