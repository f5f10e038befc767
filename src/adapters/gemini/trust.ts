import { dirname, join } from "node:path";
import type { Site } from "../../acpclient/adapter.js";
import { isInside } from "../../acpclient/paths.js";
import { profileFolder, settingsText } from "../shared/sign-in.js";

export function geminiProfile(site: Site): string {
  return join(profileFolder(site, "GEMINI_CLI_HOME", ""), ".gemini");
}

/** Whether Gemini CLI is sure to distrust the folder. Any sign to the contrary, or any doubt, makes this false. */
export function isDistrusted(site: Site): boolean {
  if (site.trust || site.env.GEMINI_CLI_TRUST_WORKSPACE === "true" || isOriginTrusted(site)) return false;
  try {
    if (settingsText(join(geminiProfile(site), "settings.json")).includes("folderTrust")) return false;
    return !trustRules(site).some(
      ({ folder, trusts }) => trusts && isInside(folder.toLowerCase(), site.cwd.toLowerCase()),
    );
  } catch {
    return false;
  }
}

/** Whether the user has surely trusted the folder that a worktree was made from. The nearest rule decides. */
export function isOriginTrusted(site: Site): boolean {
  const { origin } = site;
  try {
    const rules = origin ? trustRules(site).filter(({ folder }) => isInside(folder, origin)) : [];
    return rules.sort((first, second) => second.path.length - first.path.length)[0]?.trusts === true;
  } catch {
    return false;
  }
}

function trustRules(site: Site): { path: string; folder: string; trusts: boolean }[] {
  const file = site.env.GEMINI_CLI_TRUSTED_FOLDERS_PATH ?? join(geminiProfile(site), "trustedFolders.json");
  return Object.entries(JSON.parse(settingsText(file) || "{}")).map(([path, level]) => ({
    path,
    folder: level === "TRUST_PARENT" ? dirname(path) : path,
    trusts: level === "TRUST_FOLDER" || level === "TRUST_PARENT",
  }));
}
