// What a resumed session needs and its agent does not keep. A session that has none of it gets no file.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { inHome } from "../paths.js";
import { writePrivateFile } from "../private-file.js";
import type { Env } from "../request.js";
import { asNumber, asString, asWire } from "../wire/values.js";

export interface SessionRecord {
  instructions?: string;
  /** The last cost that the agent stated for the whole session. */
  costUsd?: number;
  /** The worktree that it has worked in. */
  worktreeId?: string;
}

/** Keeps the record of one agent's session, and writes it only when it has changed. */
export class RecordKeeper {
  #stored: SessionRecord = {};

  constructor(
    private readonly env: Env,
    private readonly agent: string,
  ) {}

  /** Without an id the session is new, and its record empty. */
  read(sessionId: string | undefined): SessionRecord {
    this.#stored = sessionId === undefined ? {} : readRecord(this.#fileOf(sessionId));
    return this.#stored;
  }

  write(sessionId: string, record: SessionRecord): void {
    if (JSON.stringify(record) === JSON.stringify(this.#stored)) return;
    this.#stored = record;
    writePrivateFile(this.#fileOf(sessionId), JSON.stringify({ format: 1, ...record }));
  }

  #fileOf(sessionId: string): string {
    const name = createHash("sha256").update(`${this.agent}\0${sessionId}`).digest("hex").slice(0, 32);
    return inHome(this.env, `.local/state/acp-subagents/sessions/${name}.json`);
  }
}

/** A record that is missing or damaged is empty. */
function readRecord(file: string): SessionRecord {
  try {
    const { instructions, costUsd, worktreeId } = asWire(JSON.parse(readFileSync(file, "utf8")));
    return {
      instructions: asString(instructions),
      costUsd: asNumber(costUsd),
      worktreeId: /^\w+$/.exec(asString(worktreeId) ?? "")?.[0],
    };
  } catch {
    return {};
  }
}
