import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Site } from "../../acpclient/adapter.js";
import { isInside } from "../../acpclient/paths.js";
import { trustsProject } from "../shared/project-trust.js";
import { profileFolder } from "../shared/sign-in.js";

/** Whether Gemini CLI is sure to distrust the folder. Any sign to the contrary, or any doubt, makes this false. */
export function isDistrusted(site: Site): boolean {
  const { env, cwd } = site;
  if (trustsProject(site) || env.GEMINI_CLI_TRUST_WORKSPACE === "true") return false;
  const profile = join(profileFolder(site, "GEMINI_CLI_HOME", ""), ".gemini");
  try {
    if (readIfPresent(join(profile, "settings.json")).includes("folderTrust")) return false;
    const rules = readIfPresent(env.GEMINI_CLI_TRUSTED_FOLDERS_PATH ?? join(profile, "trustedFolders.json"));
    return !Object.entries(JSON.parse(rules || "{}")).some(([path, level]) => {
      const folder = level === "TRUST_PARENT" ? dirname(path) : path;
      return level !== "DO_NOT_TRUST" && isInside(folder.toLowerCase(), cwd.toLowerCase());
    });
  } catch {
    return false;
  }
}

function readIfPresent(file: string): string {
  return existsSync(file) ? readFileSync(file, "utf8") : "";
}
