import { SubagentError } from "../acpclient/errors.js";
import type { Usage } from "../acpclient/events.js";
import { addUsage, type Result } from "../acpclient/result.js";
import { Account } from "../acpclient/turn/budget.js";
import { Trail } from "../acpclient/turn/trail.js";
import { createTurn, type Turn, type TurnIo } from "../acpclient/turn/turn.js";
import { type AgentRef, findBuiltIn, resolveAgent } from "../adapters/index.js";
import { checkSessionOptions } from "../request/check-request.js";
import { Ahead } from "./ahead.js";
import { tryInTurn } from "./attempts.js";
import { BackgroundRuns } from "./background.js";
import { type Candidate, type Candidates, candidatesFor } from "./fallback.js";
import { Launcher } from "./launcher.js";
import { ignoringErrors } from "./listeners.js";
import { checkPoolOptions, checkWarmOptions } from "./options.js";
import { Quotas } from "./quota.js";
import { Scheduler } from "./scheduler.js";
import { subjectOf } from "./state/identity.js";
import { State } from "./state/index.js";
import type { Pool, PoolOptions, Task, WarmOptions } from "./types.js";
import { WarmProcesses } from "./warm.js";

/** The key under which a task brings a trail that is kept elsewhere than in `state`. */
export const TRAIL: unique symbol = Symbol("trail");

const MOST_AHEAD = 8;

/** Throws what a pool's `start` would throw, and starts nothing. */
export function validateTask(agent: AgentRef, task: Task): void {
  candidatesFor(agent, task);
}

/** Runs many tasks within limits. It starts nothing until it is given a task or told to `warm`. */
export function createPool(given: PoolOptions = {}): Pool {
  const { concurrency = 4, perAgent = {}, warmIdleMs = 300_000, budget, ...options } = checkPoolOptions(given);
  const limits = Object.entries(perAgent).map(([name, limit]) => [findBuiltIn(name)?.name ?? name, limit]);
  const scheduler = new Scheduler(concurrency, Object.fromEntries(limits));
  const warmProcesses = new WarmProcesses(warmIdleMs);
  const ahead = new Ahead(options.startAhead ?? MOST_AHEAD, warmIdleMs);
  const launcher = new Launcher(warmProcesses, ahead);
  const background = new BackgroundRuns(submit);
  const account = budget && new Account(budget, "pool");
  const quotas = options.waitForQuotaMs === undefined ? undefined : new Quotas(options.waitForQuotaMs);
  const state = options.state === undefined ? undefined : new State(options.state, options.retryFailed ?? false);
  const unfinished = new Set<Turn>();
  let usage: Usage | undefined;
  let closing: Promise<void> | undefined;

  function submit(
    ref: AgentRef,
    task: Task & { [TRAIL]?: Trail },
    onAdmitted?: () => void,
  ): { agent: string; turn: Turn } {
    const candidates = candidatesFor(ref, task);
    const agent = candidates[0].resolved.adapter.name;
    const { id, onStart, [TRAIL]: ownTrail = new Trail() } = task;
    state?.check(id);
    const announce = (): void => {
      onAdmitted?.();
      if (onStart) ignoringErrors(onStart);
    };
    let durationMs = 0;

    const turn = createTurn(agent, task, async (ofTurn) => {
      if (closing) throw closedError();
      const io = { ...ofTurn, account };
      const work = (trail: Trail): Promise<Result> => perform(candidates, { ...io, trail }, announce);
      const done = state?.keep(String(id), subjectOf(candidates), io, work) ?? work(ownTrail);
      const result = await done.finally(() => unfinished.delete(turn));
      usage = addUsage(usage, result.usage && { ...result.usage });
      ({ durationMs } = result);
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

  /** Takes a task through the queue and all its attempts. */
  async function perform(candidates: Candidates, io: TurnIo & { trail: Trail }, announce: () => void): Promise<Result> {
    const [{ resolved, request }] = candidates;
    const place = scheduler.join(request.resume && `${resolved.adapter.name} ${request.resume}`);
    let startedAt: number | undefined;
    const admit = async (candidate: Candidate): Promise<void> => {
      await place.acquire(candidate.resolved.adapter.name, io.signal);
      const usedUp = account?.failure(true) ?? quotas?.blocking(candidate);
      if (usedUp) throw SubagentError.from(usedUp);
      if (startedAt === undefined) announce();
      startedAt ??= performance.now();
    };
    ahead.expect(request);
    const result = await tryInTurn(candidates, io, {
      perform: (candidate) => launcher.perform(candidate, io, admit(candidate)),
      pause: place.release,
      quotas,
    }).finally(place.leave);
    return { ...result, durationMs: startedAt === undefined ? 0 : Math.round(performance.now() - startedAt) };
  }

  async function warm(ref: AgentRef, warmOptions: WarmOptions = {}): Promise<void> {
    const { count = 1, ...rest } = checkWarmOptions(warmOptions);
    const checked = checkSessionOptions(rest);
    if (closing) throw closedError();
    await warmProcesses.stock(ref, resolveAgent(ref, checked.env), checked, count);
  }

  function close(): Promise<void> {
    closing ??= Promise.all([...Array.from(unfinished, (turn) => turn.cancel()), warmProcesses.close()]).then(() => {
      state?.close();
      return background.settled();
    });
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
