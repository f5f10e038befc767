// What Antigravity's server and its CLI have in common.
import { join } from "node:path";
import type { Site } from "../../acpclient/adapter.js";
import { homeFolder } from "../../acpclient/paths.js";
import { keysOf } from "../shared/keys.js";
import { profileFolder } from "../shared/sign-in.js";

/** Gemini CLI takes the same keys. */
export const GOOGLE_KEYS: RegExp = keysOf(
  "GEMINI|ANTIGRAVITY|AGY",
  "GOOGLE_(?:\\w+_)?API_KEY",
  "GOOGLE_CLOUD_ACCESS_TOKEN",
);

export const GOOGLE_HOSTS: readonly string[] = ["*.googleapis.com", "accounts.google.com"];

/** Wide on purpose: neither program could be watched. The server writes to `~/.gemini` whatever GEMINI_HOME says. */
export function antigravityState(site: Site): string[] {
  const home = homeFolder(site.env);
  const profiles = [profileFolder(site, "GEMINI_HOME", ".gemini"), join(home, ".gemini")];
  const parts = ["", "antigravity", "antigravity-acp", "antigravity-cli"];
  return [...profiles.flatMap((profile) => parts.map((part) => join(profile, part))), join(home, ".antigravity")];
}

export const PROJECT_FOLDERS: readonly string[] = [".agents", ".agent", "_agents", "_agent"];

export const PROTECTED_PATHS: readonly string[] = [...PROJECT_FOLDERS, ".antigravity", ".gemini"];
