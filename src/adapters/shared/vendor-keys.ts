/** Environment variables that hold a vendor's key: one of `prefixes`, then a name that ends as a secret's does. */
function keysOf(prefixes: string, ...others: string[]): RegExp {
  return new RegExp(`^(?:${[`(?:${prefixes})_(?:\\w+_)?(?:KEY|TOKEN|SECRET|HEADERS)`, ...others].join("|")})$`, "i");
}

export const KEYS = {
  google: keysOf("GEMINI|ANTIGRAVITY|AGY", "GOOGLE_(?:\\w+_)?API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"),
  anthropic: keysOf("ANTHROPIC|CLAUDE", "AWS_BEARER_TOKEN_BEDROCK"),
  openai: keysOf("OPENAI|AZURE_OPENAI|CODEX"),
  cursor: keysOf("CURSOR"),
  github: keysOf("COPILOT|GITHUB_COPILOT", "(?:GH|GITHUB)_(?:ENTERPRISE_)?TOKEN"),
  withoutAdapter: keysOf(
    "CEREBRAS|COHERE|DASHSCOPE|DEEPSEEK|FIREWORKS|GROQ|KIMI|MINIMAX|MISTRAL|MOONSHOT|OPENCODE|OPENROUTER|PERPLEXITY|TOGETHER|XAI|ZAI",
  ),
};

export const VENDOR_KEYS = new RegExp(
  Object.values(KEYS)
    .map((keys) => keys.source)
    .join("|"),
  "i",
);
