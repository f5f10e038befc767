// In a sandbox a process has another id than the test sees. Its start time is the same on both sides.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** A process as the agent knows it. `started` and `namespace` are there on Linux. */
export interface ProcessId {
  pid: number;
  started?: string;
  namespace?: string;
}

/** No process has an id above this. */
const HIGHEST_PID = 2 ** 22;

const outerIds = new Map<string, number>();

function attempt(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const statOf = (pid: number | string): string[] | undefined =>
  attempt(() => readFileSync(`/proc/${pid}/stat`, "utf8"))
    ?.replace(/^.*\) /s, "")
    .split(" ");
const namespaceOf = (pid: number | string): string | undefined => attempt(() => readlinkSync(`/proc/${pid}/ns/pid`));

export function identify(pid: number): ProcessId {
  return { pid, started: statOf(pid)?.[19], namespace: namespaceOf("self") };
}

/** The id by which this process knows it. One that ended in a sandbox before anyone looked gets an id that none has. */
export function outerId(id: ProcessId): number {
  const { pid, started, namespace } = id;
  if (namespace === namespaceOf("self")) return pid;
  const isIt = (outer: string): boolean =>
    statOf(outer)?.[19] === started &&
    namespaceOf(outer) === namespace &&
    /^NSpid:.*\t(\d+)$/m.exec(attempt(() => readFileSync(`/proc/${outer}/status`, "utf8")) ?? "")?.[1] === String(pid);
  const key = JSON.stringify(id);
  if (!outerIds.has(key)) outerIds.set(key, Number(readdirSync("/proc").find(isIt) ?? HIGHEST_PID + 1 + outerIds.size));
  return outerIds.get(key) as number;
}

// A zombie counts as gone: in a container nothing may be there to collect it.
export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    if (process.platform === "win32") return true;
    if (process.platform === "linux") return /^[^ZX]/.test(statOf(pid)?.[0] ?? "");
    return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "state=", "-p", String(pid)], { encoding: "utf8" }).stdout);
  } catch {
    return false;
  }
}
