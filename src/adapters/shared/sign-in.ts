import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { SignIn, Site } from "../../acpclient/adapter.js";
import { expandHome, homeFolder } from "../../acpclient/paths.js";
import type { Env } from "../../acpclient/request.js";

/** The folder that `variable` names, as the agent will read it, or else `usual` in the user's home. */
export function profileFolder({ env, cwd }: Site, variable: string, usual: string): string {
  const named = env[variable];
  return named ? resolve(cwd, expandHome(named, env)) : join(homeFolder(env), usual);
}

/** The text of a file of settings; empty if there is none. */
export function settingsText(file: string): string {
  return existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : "";
}

/**
 * Looks for a key in the environment, then for a stored sign-in, whose contents are never read.
 * Finding neither proves nothing: these agents also use the system's keychain, helpers and gateways.
 */
export function visibleSignIn(env: Env, variables: string[], files: string[], hint: string): SignIn {
  const variable = variables.find((name) => env[name]?.trim());
  if (variable) return { state: "ready", detail: `${variable} is set.` };
  const file = files.find((path) => existsSync(path));
  if (file) return { state: "ready", detail: `A sign-in is stored in ${file}.` };
  const missing = [...variables.slice(0, 1), ...files].join(" or ");
  return { state: "unknown", detail: `Found no ${missing}; the agent may keep its sign-in elsewhere.`, hint };
}
