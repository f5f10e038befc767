import type { Env } from "../acpclient/request.js";

export const PLATFORMS = [
  "darwin-aarch64",
  "darwin-x86_64",
  "linux-aarch64",
  "linux-x86_64",
  "windows-aarch64",
  "windows-x86_64",
] as const;

/** A system and processor, as the ACP registry names them. */
export type Platform = (typeof PLATFORMS)[number];

export interface InstallOptions {
  /** A registry index or one agent.json, as a URL or a file. Default `AGY_ACP_AGENT_JSON`, else the ACP registry. */
  registry?: string;
  /** Default `~/.pi-go/acp/<agent>`, where the adapters look. */
  dir?: string;
  /** The archive's SHA-256, checked besides any that the registry gives. */
  sha256?: string;
  /** Refuse a download that has no SHA-256 to be checked against. */
  requireChecksum?: boolean;
  /** Install again even if it is up to date. */
  force?: boolean;
  /** Fetch the build for another machine. Needs `dir`. */
  platform?: Platform;
  /** How long a download may be silent before it is tried again. Default 30 s. */
  stallTimeoutMs?: number;
  /** Added to the host's environment, from which the home folder and a package manager's settings come. */
  env?: Env;
  onProgress?: (progress: InstallProgress) => void;
  signal?: AbortSignal;
}

export type InstallProgress =
  /** Another installer is at work in the same folder. */
  | { type: "waiting" }
  /** `source` is the archive's address or the package. */
  | { type: "start"; version: string; source: string }
  | { type: "download"; receivedBytes: number; totalBytes?: number }
  | { type: "retry"; reason: string }
  /** The download is complete. */
  | { type: "unpack" };

export interface Installed {
  status: "installed" | "up_to_date";
  /** The name to run it by. */
  agent: string;
  version: string;
  /** The version that it replaced. */
  previousVersion?: string;
  dir: string;
  /** The program, then its arguments. */
  command: string[];
  /** `checksum`: it matched a given SHA-256. `package_manager`: npm or uv checked it against their own registry. */
  verified: "checksum" | "package_manager" | "no";
  /** Of the archive as it was downloaded. */
  sha256?: string;
}
