// Marks a folder as in use by a process, in a way that a kill, a reboot and a reused process id cannot make stick.
import { randomUUID } from "node:crypto";
import { readFileSync, readlinkSync, rmSync, statSync, utimes, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { fingerprint } from "../fingerprint.js";
import { entriesOf } from "../paths.js";
import { birthOf } from "./table.js";

export const RENEW_MS = 2000;
/** A claim from another machine or container holds for this long after its last renewal. */
export const EXPIRY_MS = 15_000;

export interface Claim {
  file: string;
  pid: number;
  isLive: boolean;
  /** Since its last renewal. */
  ageMs: number;
}

let ownSpace: string | undefined;

/** Names the processes whose ids mean the same as ours. */
function space(): string {
  const linux = (): string[] => [
    readFileSync("/proc/sys/kernel/random/boot_id", "utf8"),
    readlinkSync("/proc/self/ns/pid"),
  ];
  ownSpace ??= fingerprint([hostname(), process.platform === "linux" && linux()]);
  return ownSpace;
}

/** Tells this process from every other, on any machine. */
export function processName(): string {
  return `${process.pid}-${birthOf(process.pid)}-${space()}`;
}

/** Whether the process of that name still runs; `undefined` if that cannot be seen from here. */
export function isRunning(name: string): boolean | undefined {
  const [pid, birth, itsSpace] = name.split("-");
  return itsSpace === space() ? birthOf(Number(pid)) === Number(birth) : undefined;
}

/** Holds until the returned function is called, or this process ends. It keeps nobody out. */
export function claim(folder: string): () => void {
  const file = join(folder, `in-use-${processName()}-${randomUUID().slice(0, 8)}`);
  writeFileSync(file, "");
  const renewing = setInterval(() => utimes(file, new Date(), new Date(), () => {}), RENEW_MS).unref();
  return () => {
    clearInterval(renewing);
    rmSync(file, { force: true });
  };
}

export function claimsOn(folder: string): Claim[] {
  return entriesOf(folder).flatMap(({ name }) => {
    const [, owner] = /^in-use-(.+)$/.exec(name) ?? [];
    const file = join(folder, name);
    const stats = owner && statSync(file, { throwIfNoEntry: false });
    if (!stats) return [];
    const ageMs = Date.now() - stats.mtimeMs;
    return { file, pid: Number.parseInt(owner, 10), isLive: isRunning(owner) ?? ageMs < EXPIRY_MS, ageMs };
  });
}
