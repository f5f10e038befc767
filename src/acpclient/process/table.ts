import { closeSync, openSync, readdirSync, readFileSync, readSync } from "node:fs";
import { execa } from "execa";
import { markVariable } from "./mark.js";
import { guardSpawn } from "./spawn.js";

/** One living process. */
export interface ProcessRow {
  pid: number;
  parent: number;
  /** The session on Linux, the process group on other Unix systems, 0 on Windows. */
  group: number;
  /** With `pid`, this names a process for good: ids are reused, start times are not. */
  started: number;
  /** Whether it has inherited a tree's mark; `undefined` if that cannot be told just now. */
  carries(mark: string): boolean | undefined;
}

/** How one platform lists its processes. */
export interface ProcessTable {
  /** Rows of all processes. Those that `isWanted` turns down may be left out. */
  list(isWanted: (pid: number) => boolean): Promise<ProcessRow[]>;
  /** The start time of a child that was spawned just now. */
  startOf(pid: number): number;
  /** By how much two readings of one start time may differ. */
  tolerance: number;
  /** How often a running tree is worth a look; absent where orphans keep their parent's id. */
  trackEveryMs?: number;
}

const statBuffer = Buffer.alloc(1024);

function readStat(pid: number): string[] | undefined {
  try {
    const file = openSync(`/proc/${pid}/stat`, "r");
    try {
      const stat = statBuffer.toString("latin1", 0, readSync(file, statBuffer));
      return stat.slice(stat.lastIndexOf(")") + 2).split(" ", 20);
    } finally {
      closeSync(file);
    }
  } catch {
    return undefined;
  }
}

/** Tells a living process from an earlier one of the same id. It is 0 where the system does not say. */
export function birthOf(pid: number): number | undefined {
  if (process.platform === "linux") {
    const stat = readStat(pid);
    return stat && stat[0] !== "Z" ? Number(stat[19]) : undefined;
  }
  try {
    process.kill(pid, 0);
    return 0;
  } catch {
    return undefined;
  }
}

/** Reads the process's files once, however many marks are asked for. */
function marksOf(pid: number): ProcessRow["carries"] {
  const read = (file: string): string => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "latin1");
    } catch {
      return "";
    }
  };
  let environment: string | undefined;
  let limits: string | undefined;
  return (mark) => {
    environment ??= read("environ");
    limits ??= read("limits");
    if (environment.includes(`${markVariable(mark)}=`) || limits.includes(mark)) return true;
    // A process shows no environment in the middle of `exec`.
    return environment ? false : undefined;
  };
}

const linux: ProcessTable = {
  async list(isWanted) {
    const rows: ProcessRow[] = [];
    for (const pid of readdirSync("/proc").map(Number)) {
      const stat = pid > 0 && isWanted(pid) ? readStat(pid) : undefined;
      // A zombie is dead unless it is only the first of several threads that has ended.
      if (!stat || (stat[0] === "Z" && stat[17] === "1")) continue;
      rows.push({
        pid,
        parent: Number(stat[1]),
        group: Number(stat[3]),
        started: Number(stat[19]),
        carries: marksOf(pid),
      });
    }
    return rows;
  },
  startOf: (pid) => Number(readStat(pid)?.[19] ?? 0),
  tolerance: 0,
  trackEveryMs: 500,
};

/** A table read from a program that prints `pid parent group state start-time rest` for each process. */
export function tableFromProgram(program: string, args: string[], trackEveryMs?: number): ProcessTable {
  const ROW = /^\s*(\d+)\s+(\d+)\s+(\d+)\s+([^Z\s]\S*)\s+(\w{3} \w{3} +\d+ [\d:]{8} \d{4})(.*)$/gm;
  return {
    async list() {
      const { stdout } = await guardSpawn(() =>
        execa(program, args, {
          env: { LC_ALL: "C", TZ: "UTC" },
          stdin: "ignore",
          cleanup: false,
          timeout: 15_000,
        }),
      );
      return [...stdout.matchAll(ROW)].map(([, pid, parent, group, , started, rest]) => ({
        pid: Number(pid),
        parent: Number(parent),
        group: Number(group),
        started: Date.parse(`${started} UTC`),
        carries: (mark) => rest?.includes(`${markVariable(mark)}=`),
      }));
    },
    startOf: () => Date.now(),
    tolerance: 2000,
    trackEveryMs,
  };
}

const WINDOWS_QUERY =
  "Get-CimInstance Win32_Process | Where-Object CreationDate | ForEach-Object { [string]::Format([cultureinfo]::InvariantCulture, " +
  "'{0} {1} 0 R {2:ddd MMM d HH:mm:ss yyyy}', $_.ProcessId, $_.ParentProcessId, $_.CreationDate.ToUniversalTime()) }";

export const processTable: ProcessTable =
  process.platform === "linux"
    ? linux
    : process.platform === "win32"
      ? tableFromProgram("powershell.exe", ["-NoProfile", "-NonInteractive", "-Command", WINDOWS_QUERY])
      : tableFromProgram("/bin/ps", ["-axEww", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="], 5000);
