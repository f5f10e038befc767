// What is guarded although no built-in adapter declares it.
import { keysOf } from "./shared/keys.js";

export const OTHER_KEYS: RegExp = keysOf(
  "AMP|AUGMENT|CEREBRAS|CLINE|COHERE|DASHSCOPE|DEEPSEEK|FACTORY|FIREWORKS|GROQ|KIMI|MINIMAX|MISTRAL|MOONSHOT|OPENCODE|OPENROUTER|PERPLEXITY|TOGETHER|XAI|ZAI",
);

/** By the name of an agent's program: where in the home it keeps its sign-in, if that has another name or none shows. */
export const OTHER_STATE: Readonly<Record<string, readonly string[]>> = {
  amp: [".config/amp", ".local/share/amp"],
  auggie: [".augment"],
  cline: [".cline"],
  droid: [".factory"],
  goose: [".config/goose", ".local/share/goose", ".local/state/goose"],
  grok: [".grok"],
  kilo: [".kilocode", ".config/kilo", ".local/share/kilo"],
  kimi: [".kimi", ".kimi-code"],
  kiro: [".kiro", ".local/share/kiro-cli"],
  opencode: [".config/opencode", ".local/share/opencode", ".local/state/opencode"],
  pi: [".pi", ".pi/agent"],
  qwen: [".qwen"],
  vibe: [".vibe"],
};

/** Places where a write makes git, a shell, an editor, or another agent or its host run a command or stop asking. */
export const OTHER_PROTECTED_PATHS: readonly string[] = [
  ...[".git", ".gitconfig", ".githooks", ".husky", ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv"],
  ...[".mcp.json", ".vscode/tasks.json", ".acpxrc.json", "opencode.json", "opencode.jsonc"],
  ...[
    ".augment",
    ".cline",
    ".clinerules",
    ".factory",
    ".goose",
    ".kimi-code",
    ".kiro",
    ".opencode",
    ".pi",
    ".pi-go",
    ".qwen",
  ],
  // As agents and editors name such files, whoever makes them.
  ...["settings.json", "settings.*.json", "mcp.json", "hooks.json", "hooks"].map((name) => `.*/${name}`),
];
