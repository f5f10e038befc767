// Starts the agents of the next tasks in the queue, so that a slot does not stand idle for that.
import { suits } from "../acpclient/process/launch.js";
import { reachOf } from "../acpclient/process/sandbox/reach.js";
import type { CheckedRequest } from "../acpclient/request.js";
import { connectionOf, type Started } from "../acpclient/run.js";
import { connect, openLiveSession } from "../acpclient/session/open.js";
import { MAX_DELAY_MS, onAbort } from "../acpclient/waiting.js";
import type { Candidate } from "./fallback.js";

const GIB = 2 ** 30;
/** What must be available before a start, and again for each earlier one, which may not have grown to its size yet. */
const MEMORY = { reserve: GIB, each: GIB / 2 };

/** An agent that was started for a task that still waits. */
export interface HeadStart {
  /** The caller's to close; `undefined` if it has failed, or no longer fits. Starting anew then tells the cause. */
  take(signal: AbortSignal): Promise<Started | undefined>;
  drop(): Promise<void>;
}

export class Ahead {
  /** In the order of the queue. */
  readonly #waiting = new Set<() => void>();
  #invited = 0;
  /** Running tasks whose agent has its prompt. Those that are still starting need the processors themselves. */
  #prompted = 0;
  #doFilesChange = false;

  constructor(
    private readonly most: number,
    private readonly idleMs: number,
  ) {}

  /** Call it for each task that joins the queue. */
  expect(request: CheckedRequest): void {
    this.#doFilesChange ||= Boolean(request.apply) || mayWriteInPlace(request);
  }

  /** Counts a task as past its start, until the returned function is called. */
  prompted(): () => void {
    this.#prompted++;
    this.#invite();
    return () => void this.#prompted--;
  }

  /** Resolves with `true` when the task may start ahead, or with `false` if `slot` settles first. */
  invitation(slot: Promise<unknown>): Promise<boolean> {
    return new Promise((resolve) => {
      const invite = (): void => resolve(true);
      const leave = (): void => {
        if (!this.#waiting.delete(invite)) this.#invited--;
        resolve(false);
      };
      this.#waiting.add(invite);
      slot.then(leave, leave);
      // A free slot is given within this tick.
      if (this.#prompted > this.#invited) setImmediate(() => this.#invite());
    });
  }

  /**
   * The session is opened too where nothing that it takes in can change meanwhile: an agent reads the project's
   * instructions then, starts its MCP servers, and is told what it may cost.
   */
  start({ resolved, request }: Candidate, hasCostCap: boolean): HeadStart {
    const stop = new AbortController();
    const isFixed = !this.#doFilesChange && !hasCostCap && !request.mcpServers?.length;
    const starting = (
      isFixed ? openLiveSession(resolved, request, { signal: stop.signal }) : connect(resolved, request, stop.signal)
    ).catch(() => undefined);
    const hostEnv = JSON.stringify(process.env);
    const drop = async (): Promise<void> => {
      clearTimeout(idle);
      stop.abort();
      const started = await starting;
      if (started) await connectionOf(started).close();
    };
    const idle = setTimeout(drop, Math.min(this.idleMs, MAX_DELAY_MS)).unref();
    return {
      drop,
      async take(signal) {
        clearTimeout(idle);
        const started = await starting.finally(onAbort(signal, () => stop.abort()));
        const connection = started && !stop.signal.aborted && connectionOf(started);
        const fits = connection && (await suits(connection.launched, request).catch(() => false));
        if (fits && connection.alive && hostEnv === JSON.stringify(process.env)) return started;
        await drop();
        return undefined;
      },
    };
  }

  #invite(): void {
    for (const invite of this.#waiting) {
      if (this.#invited >= Math.min(this.most, this.#prompted)) return;
      if (process.availableMemory() < MEMORY.reserve + (this.#invited + 1) * MEMORY.each) return;
      this.#waiting.delete(invite);
      this.#invited++;
      invite();
    }
  }
}

function mayWriteInPlace(request: CheckedRequest): boolean {
  const { worktree } = request;
  return (!worktree || "id" in Object(worktree)) && reachOf(request).write.length > 0;
}
