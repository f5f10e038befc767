/**
 * What `edit` never grants: places where a write makes git, an editor or some agent run a command or stop asking.
 * They hold for every agent, as one agent could otherwise loosen the settings of the next.
 */
export const PROTECTED_PATHS: readonly string[] = [
  // Git, and hooks that it runs from the work tree.
  ".git",
  ".gitconfig",
  ".githooks",
  ".husky",
  // Antigravity and Gemini CLI.
  ".agent",
  ".agents",
  "_agent",
  "_agents",
  ".antigravity",
  ".gemini",
  // Claude.
  ".claude",
  ".claude.json",
  ".mcp.json",
  // Codex and Cursor.
  ".codex",
  ".cursor",
  // Copilot.
  ".copilot",
  ".github/agents",
  ".github/copilot",
  ".github/extensions",
  ".github/hooks",
  ".github/lsp.json",
  ".github/mcp.json",
  ".vscode/mcp.json",
  ".vscode/settings.json",
  ".vscode/tasks.json",
  // Other agents and their hosts.
  ".acpxrc.json",
  ".opencode",
  "opencode.json",
  "opencode.jsonc",
  ".pi",
  ".pi-go",
];
