import type { CustomMessage } from "../../host/api.js";

/** How long a session with no UI stays open for one job. */
export const HEADLESS_PATIENCE_MS = 10 * 60_000;

/** A background task or a schedule, as `manage_task` sees it. */
export interface Job {
  readonly id: string;
  readonly state: "running" | "completed" | "failed" | "killed";
  /** One line. */
  summary(): string;
  /** All that the model should know now. */
  status(): string;
  /** Writes to its stdin, or throws why it cannot. */
  send(text: string): void;
  /** Resolves once nothing of it is left. No notification follows. */
  kill(): Promise<void>;
  /** See `Sender`. */
  isAwaited(): boolean;
  /** A message has arrived from this id. */
  noteMessage?(from: unknown): void;
  /** Frees what is kept after its end. */
  discard?(): void;
}

/** A job's place in its session. */
export interface Slot {
  id: string;
  notify(message: CustomMessage): void;
  /** Drops its notification if that is still undelivered. */
  withdraw(): void;
  /** To be called once its state is no longer `running`. */
  ended(): void;
}

/** The start of a command or a prompt, on one line. */
export function label(text: string): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length > 80 ? `${line.slice(0, 79)}…` : line;
}
