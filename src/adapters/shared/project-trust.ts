import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Launch, Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { projectFolders } from "../../acpclient/paths.js";

// A project's own settings can make an agent run commands, or send its key elsewhere, with no request for the policy
// to judge. Adapters keep such settings out unless the caller vouches for the project.

const VARIABLE = "ACP_SUBAGENTS_TRUST_PROJECT";

export const TRUST_HINT = `If you trust this project, set ${VARIABLE}=1 in the environment or in \`env\`.`;

export function trustsProject({ env }: Site): boolean {
  return env[VARIABLE] === "1";
}

/** Those of `names` that exist in `cwd` or above it, up to the top of its checkout. None if the project is trusted. */
export function untrustedFiles(site: Site, names: readonly string[]): string[] {
  if (trustsProject(site)) return [];
  return projectFolders(site.cwd)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter((file) => existsSync(file));
}

/** For an agent that has no switch for a project's hooks. */
export function refuseHooks(agent: string, [file]: string[]): void {
  if (file) throw new SubagentError("denied", `${agent} would run the hooks in ${file} without asking.`, TRUST_HINT);
}

/** Tells the caller that the agent goes without the project's settings, and so without its instructions. */
export function withoutProject(launch: Launch, cause: string, instructions: string): Launch {
  const notice = `${cause} could act unasked, so the project's settings and ${instructions} are left out. ${TRUST_HINT}`;
  return { ...launch, notice };
}
