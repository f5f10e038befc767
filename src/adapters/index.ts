import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Agent } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import type { Env } from "../acpclient/request.js";
import { oneLine } from "../acpclient/text.js";
import { agy } from "./agy/index.js";
import { agyCli } from "./agy-cli/index.js";
import { claude } from "./claude/index.js";
import { codex } from "./codex.js";
import { copilot } from "./copilot.js";
import { cursor } from "./cursor.js";
import { commandNeeded } from "./custom.js";
import { gemini } from "./gemini/index.js";
import { matchEffort } from "./shared/effort.js";
import { installFolder, RECORD_FILE } from "./shared/installed.js";
import { locateProgram } from "./shared/locate.js";
import { matchModel } from "./shared/models.js";
import { PROTECTED_PATHS } from "./shared/protected-paths.js";
import { VENDOR_KEYS } from "./shared/vendor-keys.js";

/** An agent's name, the id of one installed from the registry, or an adapter. */
export type AgentRef = string | Adapter;

interface BuiltIn {
  adapter: Adapter;
  /** Its id in the ACP registry, if it is listed there. */
  registryId?: string;
}

const BUILT_INS: readonly BuiltIn[] = [
  { adapter: agy(), registryId: "antigravity-acp" },
  { adapter: agyCli() },
  { adapter: claude(), registryId: "claude-acp" },
  { adapter: gemini(), registryId: "gemini" },
  { adapter: cursor(), registryId: "cursor" },
  { adapter: copilot(), registryId: "github-copilot-cli" },
  { adapter: codex(), registryId: "codex-acp" },
];

/** The names of the built-in agents. */
export const agentNames: readonly string[] = BUILT_INS.map(({ adapter }) => adapter.name);

/** The built-in agent with this name or registry id. */
export function findBuiltIn(nameOrId: string): BuiltIn | undefined {
  return BUILT_INS.find(({ adapter, registryId }) => nameOrId === adapter.name || nameOrId === registryId);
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
export function resolveAgent(ref: AgentRef, env?: Env): Agent {
  const adapter = adapterFor(ref, env);
  return { adapter, vendorKeys: VENDOR_KEYS, protectedPaths: PROTECTED_PATHS, matchModel, matchEffort };
}

function adapterFor(ref: AgentRef, env: Env | undefined): Adapter {
  if (typeof ref === "object" && typeof ref?.name === "string" && typeof ref.locate === "function") return ref;
  if (ref === "custom") throw commandNeeded();
  const builtIn = typeof ref === "string" && findBuiltIn(ref);
  if (builtIn) return builtIn.adapter;

  const installed = installedIds({ ...process.env, ...env });
  if (typeof ref === "string" && installed.includes(ref)) {
    return { name: ref, locate: (host) => locateProgram({ agent: ref, names: [], args: [] }, {}, host.env) };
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
