import { dirname, join } from "node:path";
import type { Site } from "../../acpclient/adapter.js";
import { isInside } from "../../acpclient/paths.js";
import { profileFolder, settingsText } from "../shared/sign-in.js";

export function geminiProfile(site: Site): string {
  return join(profileFolder(site, "GEMINI_CLI_HOME", ""), ".gemini");
}

/** Whether Gemini CLI is sure to distrust the folder. Any sign to the contrary, or any doubt, makes this false. */
export function isDistrusted(site: Site): boolean {
  const { env, cwd } = site;
  if (site.trust || env.GEMINI_CLI_TRUST_WORKSPACE === "true") return false;
  const profile = geminiProfile(site);
  try {
    if (settingsText(join(profile, "settings.json")).includes("folderTrust")) return false;
    const rules = settingsText(env.GEMINI_CLI_TRUSTED_FOLDERS_PATH ?? join(profile, "trustedFolders.json"));
    return !Object.entries(JSON.parse(rules || "{}")).some(([path, level]) => {
      const folder = level === "TRUST_PARENT" ? dirname(path) : path;
      return level !== "DO_NOT_TRUST" && isInside(folder.toLowerCase(), cwd.toLowerCase());
    });
  } catch {
    return false;
  }
}
