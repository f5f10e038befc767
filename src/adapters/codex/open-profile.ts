// For a turn that grants any work, no built-in mode will do. Those that ask keep Codex's own sandbox, which fails a
// command that listens on a port or fills a cache. The one without it asks nothing, so it calls any MCP tool, and it
// refuses `rm -rf`. A permission profile can lift the sandbox and keep the asking, but only Codex's own flags define one.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import type { Launch, Site } from "../../acpclient/adapter.js";
import { packageFile } from "../../acpclient/identity.js";
import { quoteForSh } from "../../acpclient/text.js";
import { findProgram } from "../shared/command-line.js";
import { withEnv } from "../shared/locate.js";

const PROFILE = "acp-subagents";
export const OPEN_MODE = `permission-profile:${PROFILE}`;

const SETTINGS = [
  `permissions.${PROFILE}={filesystem={":root"="write"},network={enabled=true}}`,
  'default_permissions=":read-only"',
  'approval_policy="on-request"',
  'approvals_reviewer="user"',
];

/** Leaves the launch as it is where Codex cannot be reached, as on Windows or on another machine. */
export function withOpenProfile(launch: Launch, { env }: Site): Launch {
  const starter = findProgram(packageFile("src", "adapters", "codex", "start.sh"), env);
  const codex = env.CODEX_PATH ? [env.CODEX_PATH] : launch.command.map(codexBeside).find(Boolean);
  if (!starter || !codex) return launch;
  const line = [...codex, ...SETTINGS.flatMap((setting) => ["-c", setting])].map(quoteForSh).join(" ");
  return withEnv(launch, { CODEX_PATH: starter, ACP_SUBAGENTS_CODEX: line });
}

/** The Codex that was installed with this codex-acp. */
function codexBeside(program: string): string[] | undefined {
  try {
    if (!program.includes("/codex-acp")) return undefined;
    return [process.execPath, createRequire(realpathSync(program)).resolve("@openai/codex/bin/codex.js")];
  } catch {
    return undefined;
  }
}
