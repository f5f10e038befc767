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

export function recordFile(env: Env, agent: string, sessionId: string): string {
  const name = createHash("sha256").update(`${agent}\0${sessionId}`).digest("hex").slice(0, 32);
  return inHome(env, `.local/state/acp-subagents/sessions/${name}.json`);
}

/** A record that is missing or damaged is empty. */
export function readRecord(file: string): SessionRecord {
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

export function writeRecord(file: string, record: SessionRecord): void {
  writePrivateFile(file, JSON.stringify({ format: 1, ...record }));
}
