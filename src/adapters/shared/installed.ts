import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Launch, Wire } from "../../acpclient/adapter.js";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { homeFolder } from "../../acpclient/paths.js";
import type { Env } from "../../acpclient/request.js";
import { asWire } from "../../acpclient/wire/values.js";

/** Begins the name of everything that the installer keeps for itself in an install folder. */
export const OWN_PREFIX = ".subagent-";
export const RECORD_FILE = `${OWN_PREFIX}install.json`;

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
  /** The archive's address, or the package. */
  source: string;
  /** Of the archive as it was downloaded. */
  sha256?: string;
  verified: "checksum" | "package_manager" | "no";
}

/** Where the agent of this name is installed by default. A copy from before it had a name lies under its registry id. */
export function installFolder(name: string, env: Env, registryId?: string): string {
  const root = join(homeFolder(env), ".pi-go", "acp");
  return join(root, registryId && existsSync(join(root, registryId, RECORD_FILE)) ? registryId : name);
}

/** The record in `folder`, if any. One of a later format throws `install_failed`; a damaged one, `not_installed`. */
export function readInstallRecord(folder: string): InstallRecord | undefined {
  const file = join(folder, RECORD_FILE);
  const damaged = (why: string): SubagentError =>
    new SubagentError("not_installed", `Cannot read ${file}: ${why}`, `Run \`subagent install ${basename(folder)}\`.`);
  let record: Wire;
  try {
    record = asWire(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    // A lack of file descriptors says nothing of the install.
    if (code === "EMFILE" || code === "ENFILE") throw error;
    throw damaged(messageOf(error));
  }
  if (typeof record.format === "number" && record.format > 1) {
    const message = `${file} has format ${record.format}, from a newer acp-subagents; this one reads format 1.`;
    throw new SubagentError(
      "install_failed",
      message,
      "Upgrade acp-subagents, or remove the folder and install again.",
    );
  }
  if (record.format !== 1 || typeof record.program !== "string" || !Array.isArray(record.args)) {
    throw damaged("it is not an install record.");
  }
  return record as unknown as InstallRecord;
}

export function recordedCommand(folder: string, record: InstallRecord): string[] {
  return [...(record.node ? [process.execPath] : []), join(folder, record.program), ...record.args];
}

/** How to start what `install` put in this folder, if anything. */
export function installedLaunch(folder: string): Launch | undefined {
  const record = readInstallRecord(folder);
  if (!record) return undefined;
  return { command: recordedCommand(folder, record), source: folder, env: record.env };
}
