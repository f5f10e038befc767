import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { SubagentError } from "../acpclient/errors.js";
import { homeFolder } from "../acpclient/paths.js";
import type { Env } from "../acpclient/request.js";
import { parseLine } from "./agy.js";
import { unknownConversation } from "./agy-process.js";

/** A session needs its id before agy has named a conversation. The prefix keeps the two kinds of id apart. */
const OWN_PREFIX = "bridge-";
const VALID_ID = /^[A-Za-z0-9][\w-]{0,127}$/;
/** How long a killed bridge's lock lasts. */
const STALE_MS = 5000;

export function newSessionId(): string {
  return `${OWN_PREFIX}${randomUUID()}`;
}

/** What agy keeps of its conversations on disk, and the bridge's own records of which session is which of them. */
export class Conversations {
  readonly #agyData: string;
  readonly #records: string;

  constructor(env: Env) {
    this.#agyData = join(homeFolder(env), ".gemini", "antigravity-cli");
    this.#records = join(homeFolder(env), ".pi-go", "agy-bridge");
  }

  /** The conversation behind one of our session ids. Any other id is a conversation's own. */
  resolve(sessionId: string): string {
    const isOwn = VALID_ID.test(sessionId) && sessionId.startsWith(OWN_PREFIX);
    const conversation = isOwn ? this.#recall(sessionId) : sessionId;
    if (typeof conversation === "string" && VALID_ID.test(conversation)) return conversation;
    throw SubagentError.from(unknownConversation(sessionId));
  }

  remember(sessionId: string, conversation: string): void {
    const file = this.#recordFile(sessionId);
    mkdirSync(this.#records, { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.new`, `${JSON.stringify({ format: 1, conversation })}\n`);
    renameSync(`${file}.new`, file);
  }

  /** Only agy can say for sure that one is missing. */
  isOnDisk(conversation: string): boolean {
    return existsSync(join(this.#agyData, "conversations", `${conversation}.db`));
  }

  logFolder(conversation: string): string {
    return join(this.#agyData, "brain", conversation, ".system_generated", "logs");
  }

  /** Two agy processes on one conversation lose each other's writes. Resolves with the function that lets go. */
  async claim(conversation: string): Promise<() => Promise<void>> {
    mkdirSync(this.#records, { recursive: true, mode: 0o700 });
    const retries = { retries: (STALE_MS + 1500) / 250, factor: 1, minTimeout: 250 };
    const options = { realpath: false, stale: STALE_MS, retries, onCompromised: () => {} };
    const release = await lock(join(this.#records, conversation), options).catch((cause) => {
      if (cause.code !== "ELOCKED") throw cause;
      const message = `The agy conversation ${conversation} is open in another session.`;
      throw new SubagentError("resume_failed", message, "Close that session first.", { cause, retryable: true });
    });
    return () => release().catch(() => {});
  }

  #recall(sessionId: string): unknown {
    const file = this.#recordFile(sessionId);
    const record = existsSync(file) ? parseLine(readFileSync(file, "utf8")) : {};
    return record.format === 1 ? record.conversation : undefined;
  }

  #recordFile(sessionId: string): string {
    return join(this.#records, `${sessionId}.json`);
  }
}
