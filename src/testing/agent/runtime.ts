import { openSync, readdirSync, readFileSync, writeSync } from "node:fs";
import type { Wire } from "../../acpclient/adapter.js";
import { type Entry, journalFile, journalsFolder, scriptFile } from "../journal.js";
import { identify } from "../process-ids.js";
import type { Conduct } from "../script.js";
import { Peer } from "./peer.js";
import type { Session } from "./session.js";

/** One process of an agent. */
export interface Runtime<Script extends Conduct = Conduct> {
  /** Shared with the test and with the agent's other processes. */
  folder: string;
  argv: string[];
  script: Script;
  peer: Peer;
  sessions: Map<string, Session>;
  /** As the client stated them in `initialize`. */
  clientCapabilities: Wire;
  note(entry: Entry): void;
}

const WRAPPED = "SCRIPTED_AGENT_WRAPPED";

/** Reads the script that the command line names, and opens this process's journal. */
export async function startRuntime<Script extends Conduct>(): Promise<Runtime<Script>> {
  const [folder = "", ...argv] = process.argv.slice(2);
  const { [WRAPPED]: inherited, ...env } = process.env;
  delete process.env[WRAPPED];
  const launch = inherited ? Number(inherited) : claimLaunch(folder);
  const whole = JSON.parse(readFileSync(scriptFile(folder), "utf8"));
  const script: Script = { ...whole, ...whole.launches?.[launch] };
  if (script.wrapped && !inherited) await becomeWrapper(launch);

  const journal = openSync(journalFile(folder, launch), "a");
  const note = (entry: Entry): void => void writeSync(journal, `${JSON.stringify(entry)}\n`);
  note({ started: { pid: process.pid, argv, cwd: process.cwd(), env }, id: identify(process.pid) });
  if (inherited) note({ related: identify(process.ppid) });
  return { folder, argv, script, peer: new Peer(script.splitBytes), sessions: new Map(), clientCapabilities: {}, note };
}

// Creating the journal is what claims its number, so processes that start together get one each.
function claimLaunch(folder: string): number {
  for (let launch = readdirSync(journalsFolder(folder)).length; ; launch++) {
    try {
      openSync(journalFile(folder, launch), "wx");
      return launch;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}

async function becomeWrapper(launch: number): Promise<never> {
  const { spawnSync } = await import("node:child_process");
  const env = { ...process.env, [WRAPPED]: String(launch) };
  process.exit(spawnSync(process.execPath, process.argv.slice(1), { stdio: "inherit", env }).status ?? 1);
}
