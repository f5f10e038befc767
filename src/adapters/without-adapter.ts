// What is guarded although no built-in adapter declares it.
import { keysOf } from "./shared/keys.js";

export const OTHER_KEYS: RegExp = keysOf(
  "CEREBRAS|COHERE|DASHSCOPE|DEEPSEEK|FIREWORKS|GROQ|KIMI|MINIMAX|MISTRAL|MOONSHOT|OPENCODE|OPENROUTER|PERPLEXITY|TOGETHER|XAI|ZAI",
);

/** Places where a write makes git, an editor, or another agent or its host run a command or stop asking. */
export const OTHER_PROTECTED_PATHS: readonly string[] = [
  ...[".git", ".gitconfig", ".githooks", ".husky"],
  ...[".mcp.json", ".vscode/mcp.json", ".vscode/settings.json", ".vscode/tasks.json"],
  ...[".acpxrc.json", ".opencode", "opencode.json", "opencode.jsonc", ".pi", ".pi-go"],
];
