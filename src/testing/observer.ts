import { existsSync, readdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Answer,
  type Entry,
  gateFile,
  journalFile,
  journalsFolder,
  outerIdFile,
  promptText,
  type Received,
  type Started,
} from "./journal.js";
import { isRunning, outerId } from "./process-ids.js";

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

/** For `{ echo: "pid" }`: tells each process that starts by which id the test knows it, as a sandbox hides that. */
export function tellOuterIds(folder: string): void {
  const journals = journalsFolder(folder);
  const tell = (name: string): void => {
    const [first] = entriesIn(join(journals, name));
    if (first && "id" in first) writeFileSync(outerIdFile(folder, first.id), `${outerId(first.id)}\n`);
  };
  watch(journals, (_, name) => name && existsSync(join(journals, name)) && tell(name)).unref();
}

function entriesIn(file: string): Entry[] {
  // The piece after the last newline is empty, or still being written.
  const lines = readFileSync(file, "utf8").split("\n").slice(0, -1);
  return lines.map((line) => JSON.parse(line) as Entry);
}

function readJournal(file: string): AgentProcess[] {
  const [first, ...entries] = entriesIn(file);
  if (!first || !("started" in first)) return [];
  return [
    {
      ...first.started,
      pid: outerId(first.id),
      received: entries.flatMap((entry) => ("request" in entry ? [entry.request] : [])),
      answers: entries.flatMap((entry) => ("answer" in entry ? [entry.answer] : [])),
      children: entries.flatMap((entry) => ("related" in entry ? [outerId(entry.related)] : [])),
      signals: entries.flatMap((entry) => ("signal" in entry ? [entry.signal] : [])),
    },
  ];
}
