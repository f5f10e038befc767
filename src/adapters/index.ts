import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, ResolvedAdapter } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import { inHome, isInside } from "../acpclient/paths.js";
import type { Env } from "../acpclient/request.js";
import { oneLine } from "../acpclient/text.js";
import * as factories from "./built-in.js";
import { commandNeeded } from "./custom.js";
import { guessState } from "./guess-state.js";
import { matchEffort } from "./shared/effort.js";
import { installFolder, RECORD_FILE } from "./shared/installed.js";
import { locateProgram } from "./shared/locate.js";
import { matchModel } from "./shared/models.js";
import { OTHER_KEYS, OTHER_PROTECTED_PATHS, OTHER_STATE, plainAdapter } from "./without-adapter.js";

/** An agent's name, the id of one installed from the registry, or an adapter. */
export type AgentRef = string | Adapter;

const BUILT_INS: readonly Adapter[] = Object.values(factories)
  .map((factory) => factory())
  .sort((first, second) => (first.name < second.name ? -1 : 1));

// These hold for every agent, as one could otherwise spend the key, or loosen the settings, of the next.
const KEYS = [OTHER_KEYS, ...BUILT_INS.flatMap(({ credentials }) => credentials ?? [])];
export const PROTECTED_PATHS: readonly string[] = [
  ...OTHER_PROTECTED_PATHS,
  ...BUILT_INS.flatMap(({ protectedPaths }) => protectedPaths ?? []),
];

/** The names of the built-in agents. */
export const agentNames: readonly string[] = BUILT_INS.map(({ name }) => name);

/** The built-in adapter with this name or registry id. */
export function findBuiltIn(nameOrId: string): Adapter | undefined {
  return BUILT_INS.find(({ name, registryId }) => nameOrId === name || nameOrId === registryId);
}

/** The ids of the other agents that `install` has put in place. */
export function installedIds(env: Env): string[] {
  const root = installFolder("", env);
  if (!existsSync(root)) return [];
  return readdirSync(root).filter(
    (id) => /^[a-z][a-z0-9-]*$/.test(id) && !findBuiltIn(id) && existsSync(join(root, id, RECORD_FILE)),
  );
}

/** Throws `invalid_request` for anything that is not an agent. `env` lies over the host's environment. */
export function resolveAgent(ref: AgentRef, env?: Env): ResolvedAdapter {
  const adapter = adapterFor(ref, env);
  const protectedPaths = [...new Set([...PROTECTED_PATHS, ...(adapter.protectedPaths ?? [])])];
  return {
    adapter,
    isVendorKey: (name) => KEYS.some((keys) => keys.test(name)),
    protectedPaths,
    foldersOf(site, command) {
      const own =
        adapter.state?.(site) ?? guessState(adapter.name, command, site, (word) => findBuiltIn(word)?.state?.(site));
      const others = [
        ...BUILT_INS.flatMap((other) => other.state?.(site) ?? []),
        ...Object.values(OTHER_STATE)
          .flat()
          .map((path) => inHome(site.env, path)),
      ];
      return { own, foreign: others.filter((folder) => !own.some((mine) => isInside(mine, folder))) };
    },
    matchModel,
    matchEffort,
  };
}

function adapterFor(ref: AgentRef, env: Env | undefined): Adapter {
  if (typeof ref === "object" && typeof ref?.name === "string" && typeof ref.locate === "function") return ref;
  if (ref === "custom") throw commandNeeded();
  const builtIn = typeof ref === "string" && findBuiltIn(ref);
  if (builtIn) return builtIn;

  const installed = installedIds({ ...process.env, ...env });
  if (typeof ref === "string" && installed.includes(ref)) {
    return plainAdapter(ref, (site) => locateProgram({ agent: ref, names: [], args: [] }, {}, site.env));
  }
  const problem =
    typeof ref === "string"
      ? `Unknown agent "${oneLine(ref, 60)}".`
      : "The agent must be a name, or an adapter with `name` and `locate`.";
  throw new SubagentError(
    "invalid_request",
    `${problem} Choose from: ${[...agentNames, ...installed, "custom"].join(", ")}.`,
    "To add an agent from the ACP registry, run `subagent install <id>`.",
  );
}
