import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Launch } from "../acpclient/adapter.js";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import type { Env } from "../acpclient/request.js";

export const RECORD_FILE = ".subagent-install.json";

/** What `install` leaves beside an agent's files. */
export interface InstallRecord {
  format: 1;
  /** The registry's id. */
  id: string;
  version: string;
  /** The program, relative to the folder. */
  program: string;
  /** The program is a script for this Node to run. */
  node?: boolean;
  args: string[];
  env?: Record<string, string>;
}

export function homeFolder(env: Env): string {
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
}

/** Where the agent of this name is installed by default. */
export function installFolder(name: string, env: Env): string {
  return join(homeFolder(env), ".pi-go", "acp", name);
}

export function readInstallRecord(folder: string): InstallRecord | undefined {
  const file = join(folder, RECORD_FILE);
  try {
    return JSON.parse(readFileSync(file, "utf8")) as InstallRecord;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new SubagentError(
      "not_installed",
      `Cannot read ${file}: ${messageOf(error)}`,
      "Run `subagent install --force`.",
    );
  }
}

/** How to start what `install` put in this agent's default folder, if anything. */
export function installedLaunch(name: string, env: Env): Launch | undefined {
  const folder = installFolder(name, env);
  const record = readInstallRecord(folder);
  if (!record) return undefined;
  const program = join(folder, record.program);
  return {
    command: [...(record.node ? [process.execPath] : []), program, ...record.args],
    source: folder,
    env: record.env,
  };
}
