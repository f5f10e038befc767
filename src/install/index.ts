import { rethrow } from "../acpclient/errors.js";
import type { AgentRef } from "../adapters/index.js";
import type { Login, LoginOptions } from "./login.js";
import type { Installed, InstallOptions } from "./types.js";

export type { SignInLink } from "./antigravity/browser-flow.js";
export type { AuthMethod } from "./antigravity/methods.js";
export { type Diagnosis, type DoctorOptions, doctor } from "./doctor.js";
export type { Installed, InstallOptions, InstallProgress, Platform } from "./types.js";
export type { Login, LoginOptions };

/** Installs an agent from the ACP registry, by its name or its registry id. A failure leaves an earlier install whole. */
export async function install(agent = "agy", options: InstallOptions = {}): Promise<Installed> {
  return (await import("./install.js")).install(agent, options).catch(rethrow);
}

/** Signs Antigravity in. For any other agent it changes nothing, and resolves with the vendor's own sign-in command. */
export async function login(agent: AgentRef, options: LoginOptions = {}): Promise<Login> {
  return (await import("./login.js")).login(agent, options).catch(rethrow);
}
