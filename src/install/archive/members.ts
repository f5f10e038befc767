import { join } from "node:path";
import { SubagentError } from "../../acpclient/errors.js";
import type { Spool } from "../download/spool.js";

/** One entry of an archive. `path` and `target` are the archive's own words, unchecked. */
export type Member = { path: string } & (
  | { kind: "file"; blob: string; executable: boolean }
  | { kind: "folder" }
  | { kind: "symlink" | "hardlink"; target: string }
);

const MAX_MEMBERS = 200_000;
const MAX_BYTES = 16e9;
const FREE_BYTES = 256e6;
const MAX_RATIO = 100;

/**
 * Where contents wait, under numbers, while the download runs. No name from the archive touches the disk
 * before the checksum has been verified and every name has been checked.
 */
export class Blobs {
  #count = 0;
  #bytes = 0;

  constructor(
    private readonly folder: string,
    private readonly spool: Spool,
  ) {}

  nextFile(): string {
    checkMemberCount(++this.#count);
    return join(this.folder, String(this.#count));
  }

  /** Call before writing this many bytes. */
  reserve(bytes: number): void {
    this.#bytes += bytes;
    this.checkSize(this.#bytes);
  }

  checkSize(bytes: number): void {
    const limit = Math.min(MAX_BYTES, FREE_BYTES + MAX_RATIO * (this.spool.expectedSize ?? this.spool.size));
    if (bytes > limit) throw tooLarge(`unpacks to more than ${Math.round(limit / 1e6)} MB, the limit for its size`);
  }
}

export function checkMemberCount(count: number): void {
  if (count > MAX_MEMBERS) throw tooLarge(`has more than ${MAX_MEMBERS} entries`);
}

export const BAD_ARCHIVE_HINT = "Check the registry entry's `archive`, or tell the agent's publisher.";

function tooLarge(what: string): SubagentError {
  return new SubagentError("too_large", `The archive ${what}.`, BAD_ARCHIVE_HINT);
}
