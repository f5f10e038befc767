import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Launch, Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { isInside, projectFolders, projectTop } from "../../acpclient/paths.js";

// A project's own settings can make an agent run commands, or send its key elsewhere, with no request for the policy
// to judge. Adapters keep such settings out unless the caller vouches for the project.

export const TRUST_HINT = "If you trust this project, set `trust`.";

/** Those of `names` that exist in `cwd` or above it, up to the top of its checkout. None if the project is trusted. */
export function untrustedFiles(site: Site, names: readonly string[]): string[] {
  if (site.trust) return [];
  return projectFolders(site.cwd)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter((file) => existsSync(file));
}

/** For an agent that has no switch for a project's hooks. */
export function refuseHooks(agent: string, [file]: string[]): void {
  if (file) throw new SubagentError("denied", `${agent} would run the hooks in ${file} without asking.`, TRUST_HINT);
}

/** Tells the caller that the agent goes without these files of the project, if there are any. */
export function withoutSettings(launch: Launch, files: string[]): Launch {
  const notice = `Settings or hooks of the project were left out, as they could act unasked: ${files.join(", ")}. ${TRUST_HINT}`;
  return files.length > 0 ? { ...launch, notice } : launch;
}

/** For an agent that reads no instruction files where it goes without the project's settings. */
export function withInstructions(launch: Launch, site: Site, names: readonly string[]): Launch {
  const top = projectTop(site.cwd);
  return {
    ...launch,
    instructionFiles: untrustedFiles(site, names)
      .filter((file) => isInside(top, file))
      .reverse(),
  };
}
