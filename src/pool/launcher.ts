import { withinStartLimit, withinTotalLimit } from "../acpclient/limits.js";
import type { Result } from "../acpclient/result.js";
import { runOnce, type Started } from "../acpclient/run.js";
import { Meter } from "../acpclient/turn/budget.js";
import type { TurnIo } from "../acpclient/turn/turn.js";
import { performTask } from "../task.js";
import { Stay } from "../worktree/stay.js";
import type { Ahead } from "./ahead.js";
import type { Candidate } from "./fallback.js";
import type { WarmProcesses } from "./warm.js";

/** Gives each attempt the agent that is ready soonest: a warm one, one that was started ahead for it, or a new one. */
export class Launcher {
  constructor(
    private readonly warm: WarmProcesses,
    private readonly ahead: Ahead,
  ) {}

  /** No prompt is sent before `slot` resolves, and none if it rejects. */
  async perform(candidate: Candidate, io: TurnIo, slot: Promise<void>): Promise<Result> {
    const { ref, resolved, request } = candidate;
    const isNew = request.resume === undefined && io.trail?.at.worktree?.stage !== "intact";
    const mayBeEarly = isNew && !this.warm.shelfFor(ref, request);
    const isEarly = mayBeEarly && (await this.ahead.invitation(slot)) && (await Stay.mayBeginEarly(request));
    if (!isEarly) await slot;

    let isOver: (() => void) | undefined;
    io.events.observers.push(({ type }) => {
      if (type === "session") isOver ??= this.ahead.prompted();
    });
    try {
      return await performTask(resolved, request, io, async (moved, stay) => {
        // A task that is refused for its budget would leave the process that it took unclosed.
        const hasCostCap = Meter.for(resolved.adapter, moved.budget, io.account)?.has("costUsd") ?? false;
        const placed = { ...candidate, request: moved };
        if (!isEarly) {
          const shelf = stay ? undefined : this.warm.shelfFor(ref, moved);
          if (!shelf) return runOnce(resolved, moved, io);
          return runOn(placed, io, (signal) => withinStartLimit(moved, signal, (soon) => shelf.take(moved, soon)));
        }
        const headStart = this.ahead.start(placed, hasCostCap);
        try {
          await slot;
          await stay?.catchUp(io.signal);
        } catch (error) {
          await headStart.drop();
          throw error;
        }
        return runOn(placed, io, headStart.take);
      });
    } finally {
      isOver?.();
      isOver = () => {};
      // A task that has failed ahead of its time still has its turn in the queue.
      await slot.catch(() => {});
    }
  }
}

function runOn(
  { resolved, request }: Candidate,
  io: TurnIo,
  take: (signal: AbortSignal) => Promise<Started | undefined>,
): Promise<Result> {
  return withinTotalLimit(request, io.signal, async (signal) => {
    const started = await take(signal);
    const result = await runOnce(resolved, request, { ...io, signal }, started);
    // A process can die unnoticed while it waits. With no session it never saw the prompt.
    const wasDead = started && result.error?.code === "crashed" && result.sessionId === undefined;
    return wasDead ? runOnce(resolved, request, { ...io, signal }) : result;
  });
}
