import type { AgentRef } from "../adapters/index.js";
import type { Diagnosis, DoctorOptions } from "./doctor.js";
import type { Installed, InstallOptions } from "./types.js";

export type { Installed, InstallOptions, InstallProgress, Platform } from "./types.js";
export type { Diagnosis, DoctorOptions };

/** Installs an agent from the ACP registry, by its name or its registry id. A failure leaves an earlier install whole. */
export async function install(agent = "agy", options: InstallOptions = {}): Promise<Installed> {
  return (await import("./install.js")).install(agent, options);
}

/** Says whether one agent, or each known agent, is ready to run. Unless `deep` is set it only reads the disk. */
export async function doctor(agent?: AgentRef, options: DoctorOptions = {}): Promise<Diagnosis[]> {
  return (await import("./doctor.js")).doctor(agent, options);
}
