import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Launch, Site } from "../../acpclient/adapter.js";
import { entriesOf, homeFolder, isInside, projectFolders, projectTop } from "../../acpclient/paths.js";

// A project's own settings can make an agent run commands, or send its key elsewhere, with no request for the policy
// to judge. Adapters keep such settings out unless the caller vouches for the project.

export const TRUST_HINT = "If you trust this project, set `trust`.";

/**
 * Those of `names` that exist in `cwd` or above it, up to the top of its checkout. None if the project is trusted, and
 * none right in the home, which are the user's own.
 */
export function untrustedFiles(site: Site, names: readonly string[]): string[] {
  if (site.trust) return [];
  return projectFolders(site.cwd)
    .filter((folder) => folder !== homeFolder(site.env))
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter((file) => existsSync(file));
}

/** Those of these folders that hold a plugin, which is a folder itself. */
export function untrustedPlugins(site: Site, names: readonly string[]): string[] {
  return untrustedFiles(site, names).filter((folder) => entriesOf(folder).some((entry) => !entry.isFile()));
}

/** For files that an agent cannot be told to leave out. A sandbox hides them, and with none the run is refused. */
export function withoutHooks(launch: Launch, hooks: string[]): Launch {
  return { ...withoutSettings(launch, hooks), hooks };
}

/** Tells the caller that the agent goes without these files of the project, if there are any. */
export function withoutSettings(launch: Launch, files: string[]): Launch {
  const notice = `Settings or hooks of the project were left out, as they could act unasked: ${files.join(", ")}. ${TRUST_HINT}`;
  return files.length > 0 ? withNotice(launch, notice) : launch;
}

export function withNotice(launch: Launch, notice: string): Launch {
  return { ...launch, notice: launch.notice ? `${launch.notice} ${notice}` : notice };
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
