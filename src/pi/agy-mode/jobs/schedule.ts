import { HEADLESS_PATIENCE_MS, type Job, label, type Slot } from "./job.js";
import { notification } from "./notification.js";

export interface Plan {
  /** The next time to fire, in epoch milliseconds. */
  next(): number | undefined;
  times: number;
  /** A sender's id, or `any`. */
  cancelledBy?: string;
  /** Whether a session with no UI stays open for it. */
  isAwaited: boolean;
}

// Short steps by the wall clock: `setTimeout` overflows after 24.8 days, and stands still while the machine sleeps.
const STEP_MS = 30_000;

/** A timer or a cron. */
export class Schedule implements Job {
  readonly id: string;
  state: Job["state"] = "running";
  #fired = 0;
  #dueAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly slot: Slot,
    private readonly prompt: string,
    private readonly plan: Plan,
  ) {
    this.id = slot.id;
    this.#arm();
  }

  summary(): string {
    const next = this.state === "running" ? `, next at ${new Date(this.#dueAt).toISOString()}` : "";
    return `${this.id} ${this.state} (fired ${this.#fired}${next}): ${label(this.prompt)}`;
  }

  status(): string {
    return this.summary();
  }

  send(): void {
    throw new Error(`${this.id} is a schedule, and takes no input.`);
  }

  async kill(): Promise<void> {
    this.slot.withdraw();
    this.#end("killed");
  }

  isAwaited(): boolean {
    return this.plan.isAwaited && this.#dueAt - Date.now() <= HEADLESS_PATIENCE_MS;
  }

  noteMessage(from: unknown): void {
    const { cancelledBy } = this.plan;
    if (cancelledBy && (cancelledBy === "any" || cancelledBy === from)) this.#end("killed");
  }

  #arm(): void {
    const dueAt = this.#fired < this.plan.times ? this.plan.next() : undefined;
    if (dueAt === undefined) this.#end("completed");
    else this.#sleepUntil(dueAt);
  }

  #sleepUntil(dueAt: number): void {
    this.#dueAt = dueAt;
    const wake = (): void => (Date.now() < dueAt ? this.#sleepUntil(dueAt) : this.#fire());
    this.#timer = setTimeout(wake, Math.max(1, Math.min(dueAt - Date.now(), STEP_MS))).unref();
  }

  #fire(): void {
    this.#fired++;
    this.#arm();
    const { id, prompt } = this;
    const guidance = `You scheduled this yourself. ${this.state === "running" ? "It will fire again unless you kill it with manage_task." : "It will not fire again."}`;
    const fields = { "schedule-id": id, origin: id.split("-")[0], prompt, guidance };
    this.slot.notify(notification("scheduled-notification", fields, { id, summary: `${id} fired: ${label(prompt)}` }));
  }

  #end(state: Job["state"]): void {
    if (this.state !== "running") return;
    this.state = state;
    clearTimeout(this.#timer);
    this.slot.ended();
  }
}
