import type { Result } from "../index.js";

/** What the command has for each name that the library's hints use. */
const COUNTERPARTS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    allow: "--allow, --allow-command",
    cwd: "--cwd",
    env: "--env",
    idleTimeoutMs: "--idle-timeout",
    listModels: "subagent models",
    mcpServers: "--mcp-config",
    model: "--model",
    record: "--record",
    resume: "--resume",
    startTimeoutMs: "--start-timeout",
    stderr: "--verbose",
    timeoutMs: "--timeout",
    toolTimeoutMs: "--tool-timeout",
    worktree: "--worktree",
  }),
);

/** Puts the flag behind each option that a hint or a notice names. */
export function withFlags(text: string): string {
  return text.replace(/`(\w+)`/g, (named, name) =>
    COUNTERPARTS.has(name) ? `${named} (${COUNTERPARTS.get(name)})` : named,
  );
}

export function withFlagsInHint(result: Result): Result {
  return result.error ? { ...result, error: { ...result.error, hint: withFlags(result.error.hint) } } : result;
}
