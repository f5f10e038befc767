import { setTimeout as sleep } from "node:timers/promises";
import type { Context, CustomMessage, Pi, TurnEnd } from "./api.js";
import { tell } from "./screen.js";

/** Something that runs in the background of a session, and posts messages. */
export interface Sender {
  /** Whether a session with no UI should stay open for its next message. */
  isAwaited(): boolean;
  /** Ends all its work. What it posts meanwhile is recorded in the session, and wakes nobody. */
  close(): Promise<void>;
}

const POLL_MS = 50;

// Both extensions share a session's mailbox, so that waiting for one's messages does not hold up the other's.
const mailboxes = new WeakMap<object, Mailbox>();

export function mailboxOf(pi: Pi, ctx: Context): Mailbox {
  const known = mailboxes.get(ctx.sessionManager);
  if (known?.isOpen) return known;
  const mailbox = new Mailbox(pi, ctx);
  mailboxes.set(ctx.sessionManager, mailbox);
  return mailbox;
}

/**
 * Hands each message to the agent exactly once. Esc empties pi's own queues, so a message stays here while the agent
 * is busy, and goes straight into the session when a turn ends or the agent is idle.
 */
export class Mailbox {
  isOpen = true;
  readonly #held = new Map<string, CustomMessage>();
  readonly #senders: Sender[] = [];
  readonly #listeners = new Set<(from: string) => void>();
  #retry: NodeJS.Timeout | undefined;
  #closed: Promise<void> | undefined;

  constructor(
    private readonly pi: Pi,
    private readonly ctx: Context,
  ) {
    pi.on("turn_end", (turn, live) => this.#endTurn(turn, live));
    pi.on("agent_settled", ({ aborted }) => this.#flush(!aborted));
    pi.on("session_shutdown", () => this.#close());
  }

  add(sender: Sender): void {
    this.#senders.push(sender);
  }

  onPost(listener: (from: string) => void): void {
    this.#listeners.add(listener);
  }

  /** Replaces an undelivered message from the same id. */
  post(from: string, message: CustomMessage): void {
    this.#held.set(from, message);
    for (const listener of this.#listeners) listener(from);
    this.#deliverIn(0);
  }

  /** Drops the undelivered message from this id, whose news has reached the agent another way. */
  withdraw(from: string): void {
    this.#held.delete(from);
  }

  /**
   * Calls pi from a timer or a process's callback, where a throw would end pi. It throws once the session is gone,
   * and for a session that an SDK host disposed of, that is the only sign we get.
   */
  whileLive(call: () => void): void {
    let isLive = false;
    try {
      isLive = this.ctx.cwd !== undefined;
      call();
    } catch (error) {
      if (isLive) tell(this.ctx, `acp-subagents could not update the session: ${error}`, "error");
      else void this.#close();
    }
  }

  #deliverIn(delayMs: number): void {
    clearTimeout(this.#retry);
    if (!this.isOpen || this.#held.size === 0) return;
    const deliver = (): void => (this.ctx.isIdle() ? this.#flush(true) : this.#deliverIn(POLL_MS));
    this.#retry = setTimeout(() => this.whileLive(deliver), delayMs).unref();
  }

  #take(): CustomMessage[] {
    const messages = [...this.#held.values()];
    this.#held.clear();
    return messages;
  }

  #flush(wake: boolean): void {
    const messages = this.#take();
    for (const message of messages) this.pi.sendMessage(message, { triggerTurn: wake && message === messages.at(-1) });
  }

  async #endTurn(turn: TurnEnd, ctx: Context): Promise<Pick<TurnEnd, "entries" | "continue"> | undefined> {
    const { signal } = ctx;
    if (turn.outcome !== "completed") return undefined;
    const isLast = turn.toolResults.length === 0 && !turn.continue && !ctx.hasPendingMessages();
    // With no UI, pi exits after the last turn.
    if (isLast && !ctx.hasUI) await this.#nextMessage(signal);
    if (!this.isOpen || signal?.aborted || this.#held.size === 0) return undefined;
    const entries = this.#take().map((message) => ({ type: "custom_message", ...message }));
    return { entries: [...turn.entries, ...entries], continue: true };
  }

  async #nextMessage(signal: AbortSignal | undefined): Promise<void> {
    const isDue = (): boolean => this.#held.size === 0 && this.#senders.some((sender) => sender.isAwaited());
    // This timer is also what keeps the process alive: those of tasks and schedules do not.
    while (this.isOpen && !signal?.aborted && isDue()) await sleep(POLL_MS);
  }

  #close(): Promise<void> {
    this.isOpen = false;
    clearTimeout(this.#retry);
    this.#closed ??= Promise.allSettled(this.#senders.map((sender) => sender.close())).then(() =>
      this.whileLive(() => this.#flush(false)),
    );
    return this.#closed;
  }
}
