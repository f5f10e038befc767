import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import {
  type Answer,
  type Entry,
  gateFile,
  journalFile,
  journalsFolder,
  promptText,
  type Received,
  type Started,
} from "./journal.js";

/** One start of the agent. */
export interface AgentProcess extends Started {
  received: Received[];
  answers: Answer[];
  /** The ids of the processes that it started, and of its wrapper. */
  children: number[];
  /** In order: `eof` when its stdin closed, and the name of each signal that it could catch. */
  signals: string[];
}

/** What an agent's processes have seen so far. Each call reads afresh, during a run or after it. */
export interface Observer {
  /** In the order in which they started. */
  processes(): AgentProcess[];
  /** The client's requests and notifications: all, or those of one method. */
  received(method?: string): Received[];
  /** The text of each prompt. */
  prompts(): string[];
  answers(): Answer[];
  /** The ids of the agent's processes and their children. */
  pids(): number[];
  /** Those of `pids()` that still run. */
  running(): number[];
  /** Lets every `{ gate: name }` step pass, now and later. */
  open(name: string): void;
}

export function observe(folder: string): Observer {
  const processes = (): AgentProcess[] =>
    readdirSync(journalsFolder(folder)).flatMap((_, launch) => readJournal(journalFile(folder, launch)));
  const received = (method?: string): Received[] =>
    processes().flatMap((one) => one.received.filter((request) => !method || request.method === method));
  const pids = (): number[] => processes().flatMap((one) => [one.pid, ...one.children]);
  return {
    processes,
    received,
    prompts: () => received("session/prompt").map((request) => promptText(request.params)),
    answers: () => processes().flatMap((one) => one.answers),
    pids,
    running: () => pids().filter(isRunning),
    open: (name) => writeFileSync(gateFile(folder, name), ""),
  };
}

function readJournal(file: string): AgentProcess[] {
  // The piece after the last newline is empty, or still being written.
  const lines = readFileSync(file, "utf8").split("\n").slice(0, -1);
  const [first, ...entries] = lines.map((line) => JSON.parse(line) as Entry);
  if (!first || !("started" in first)) return [];
  return [
    {
      ...first.started,
      received: entries.flatMap((entry) => ("request" in entry ? [entry.request] : [])),
      answers: entries.flatMap((entry) => ("answer" in entry ? [entry.answer] : [])),
      children: entries.flatMap((entry) => ("related" in entry ? [entry.related] : [])),
      signals: entries.flatMap((entry) => ("signal" in entry ? [entry.signal] : [])),
    },
  ];
}

// A zombie counts as gone: in a container nothing may be there to collect it.
function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    if (process.platform === "win32") return true;
    if (process.platform === "linux") return !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "state=", "-p", String(pid)], { encoding: "utf8" }).stdout);
  } catch {
    return false;
  }
}
