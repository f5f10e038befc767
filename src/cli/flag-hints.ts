import type { Result } from "../index.js";

/** What the command has for each name that the library's hints use. */
const COUNTERPARTS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    allow: "--allow, --allow-command",
    apply: "--apply",
    authMethod: "--auth-method",
    budget: "--budget",
    checkRetries: "--check-retries",
    cwd: "--cwd",
    editFolders: "--allow-edit",
    env: "--env",
    idleTimeoutMs: "--idle-timeout",
    listModels: "subagent models",
    listWorktrees: "subagent worktree list",
    mcpServers: "--mcp-config",
    model: "--model",
    readFolders: "--allow-read",
    record: "--record",
    resume: "--resume",
    retryFailed: "--retry-failed",
    state: "--state",
    waitForQuotaMs: "--wait-for-quota",
    sandbox: "--no-sandbox",
    "sandbox.hide": "--sandbox-hide",
    "sandbox.network": "--sandbox-network",
    "sandbox.read": "--sandbox-read",
    "sandbox.write": "--sandbox-write",
    startTimeoutMs: "--start-timeout",
    stderr: "--verbose",
    timeoutMs: "--timeout",
    toolTimeoutMs: "--tool-timeout",
    trust: "--trust",
    worktree: "--worktree",
    "worktree.copy": "--worktree-copy",
    "worktree.setup": "--worktree-setup",
  }),
);

/** Puts the flag behind each option that a hint or a notice names. */
export function withFlags(text: string): string {
  return text.replace(/`([\w.]+)`/g, (named, name) =>
    COUNTERPARTS.has(name) ? `${named} (${COUNTERPARTS.get(name)})` : named,
  );
}

export function withFlagsInHint(result: Result): Result {
  return result.error ? { ...result, error: { ...result.error, hint: withFlags(result.error.hint) } } : result;
}
