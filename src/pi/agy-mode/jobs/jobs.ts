import type { Context, Pi } from "../../host/api.js";
import { type Mailbox, mailboxOf, type Sender } from "../../host/mailbox.js";
import type { Job, Slot } from "./job.js";
import { stoppedNotification } from "./notification.js";

type Kind = "task" | "timer" | "cron";

/** Of tasks, and again of schedules. */
const MAX_RUNNING = 20;
const MAX_FINISHED = 100;

/** A session's background tasks and schedules. */
export class Jobs implements Sender {
  readonly #jobs = new Map<string, Job>();
  readonly #counts = { task: 0, timer: 0, cron: 0 };
  #mailbox: Mailbox | undefined;

  constructor(
    private readonly pi: Pi,
    private readonly show: (ctx: Context, running: string[]) => void,
  ) {}

  hasRoom(kind: Kind): boolean {
    return this.#running().filter(({ id }) => id.startsWith("task") === (kind === "task")).length < MAX_RUNNING;
  }

  checkRoom(kind: Kind): void {
    if (this.hasRoom(kind)) return;
    throw new Error(
      `${MAX_RUNNING} ${kind === "task" ? "tasks" : "schedules"} are running. Kill one with manage_task.`,
    );
  }

  add<Made extends Job>(kind: Kind, ctx: Context, make: (slot: Slot) => Made): Made {
    const mailbox = this.#open(ctx);
    const id = `${kind}-${++this.#counts[kind]}`;
    const show = (): void => mailbox.whileLive(() => this.show(ctx, this.#runningIds()));
    const job = make({
      id,
      notify: (message) => mailbox.post(id, message),
      withdraw: () => mailbox.withdraw(id),
      ended: show,
    });
    this.#jobs.set(id, job);
    const finished = this.list().filter(({ state }) => state !== "running");
    for (const old of finished.slice(0, -MAX_FINISHED)) this.#forget(old);
    show();
    return job;
  }

  list(): Job[] {
    return [...this.#jobs.values()];
  }

  /** By id, by a task's number, or by a prefix that fits one job. A prefix cannot end in a digit: task-1 is not task-12. */
  lookUp(name: string): Job | undefined {
    if (/\d$/.test(name)) return this.#jobs.get(name) ?? this.#jobs.get(`task-${name}`);
    const matches = this.list().filter(({ id }) => id.startsWith(name));
    return matches.length === 1 ? matches[0] : undefined;
  }

  find(name: string): Job {
    const job = this.lookUp(name);
    if (job) return job;
    throw new Error(`${name} names no single task. Running: ${this.#runningIds().join(", ") || "none"}.`);
  }

  noteMessage(from: unknown): void {
    for (const job of this.#running()) job.noteMessage?.(from);
  }

  isAwaited(): boolean {
    return this.#running().some((job) => job.isAwaited());
  }

  async close(): Promise<void> {
    const stopped = this.#runningIds();
    await Promise.all(this.list().map((job) => job.kill()));
    for (const job of this.list()) this.#forget(job);
    // Otherwise a resumed or reloaded session would wait for them.
    if (stopped.length > 0) this.#mailbox?.post("jobs", stoppedNotification(stopped));
  }

  #open(ctx: Context): Mailbox {
    if (!this.#mailbox) {
      this.#mailbox = mailboxOf(this.pi, ctx);
      this.#mailbox.add(this);
      this.#mailbox.onPost((from) => this.noteMessage(from));
    }
    return this.#mailbox;
  }

  #running(): Job[] {
    return this.list().filter(({ state }) => state === "running");
  }

  #runningIds(): string[] {
    return this.#running().map(({ id }) => id);
  }

  #forget(job: Job): void {
    job.discard?.();
    this.#jobs.delete(job.id);
  }
}
