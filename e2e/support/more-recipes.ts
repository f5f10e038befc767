// Real agents that have no adapter and run through `custom`. With these settings, a new user's, each edits unasked.
import { fileURLToPath } from "node:url";
import type { Recipe } from "./recipes.js";

const json = JSON.stringify;
const OPENCODE = `../node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`;

const opencode: Recipe = {
  minimumNode: 20,
  command: [fileURLToPath(new URL(OPENCODE, import.meta.url)), "acp"],
  key: "OPENCODE_API_KEY",
  env: () => ({
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_PURE: "1",
    npm_config_offline: "true",
  }),
  files: ({ url }) => ({
    ".config/opencode/opencode.json": json({
      autoupdate: false,
      share: "disabled",
      enabled_providers: ["scripted"],
      model: "scripted/one",
      small_model: "scripted/one",
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          models: { one: {} },
          options: { baseURL: `${url}/v1`, apiKey: "{env:OPENCODE_API_KEY}" },
        },
      },
    }),
    // These two keep it from running npm when it starts.
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": json({ packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }),
  }),
  tools: {
    write: (filePath, content) => ({ tool: "write", input: { filePath, content } }),
    shell: (command) => ({ tool: "bash", input: { command, description: "Run a command" } }),
  },
};

const qwen: Recipe = {
  minimumNode: 22,
  command: ["qwen", "--acp"],
  key: "OPENAI_API_KEY",
  env: ({ url }) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_MODEL: "one" }),
  files: () => ({
    ".qwen/settings.json": json({
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      security: { auth: { selectedType: "openai" } },
    }),
  }),
  tools: {
    write: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
    shell: (command) => ({ tool: "run_shell_command", input: { command, is_background: false } }),
  },
};

const goose: Recipe = {
  minimumNode: 20,
  command: ["goose", "acp"],
  key: "OPENAI_API_KEY",
  env: ({ url }) => ({
    GOOSE_PROVIDER: "openai",
    GOOSE_MODEL: "gpt-4.1",
    OPENAI_HOST: url,
    GOOSE_TELEMETRY_OFF: "1",
    GOOSE_DISABLE_KEYRING: "1",
  }),
  files: () => ({ ".config/goose/config.yaml": "GOOSE_TELEMETRY_ENABLED: false\n" }),
  tools: {
    write: (path, content) => ({ tool: "write", input: { path, content } }),
    shell: (command) => ({ tool: "shell", input: { command } }),
  },
};

const kimi: Recipe = {
  minimumNode: 24,
  command: ["kimi", "acp"],
  key: "KIMI_API_KEY",
  env: () => ({
    KIMI_DISABLE_TELEMETRY: "1",
    KIMI_CODE_NO_AUTO_UPDATE: "1",
    KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START: "0",
  }),
  files: ({ url }) => ({
    ".kimi-code/config.toml": `default_model = "one"
telemetry = false
[providers.scripted]
type = "openai"
base_url = "${url}/v1"
api_key = "fake-key-for-the-scripted-model"
[models.one]
provider = "scripted"
model = "one"
max_context_size = 200000
`,
  }),
  tools: {
    write: (path, content) => ({ tool: "Write", input: { path, content } }),
    shell: (command) => ({ tool: "Bash", input: { command } }),
  },
};

export const CUSTOM_RECIPES = { opencode, qwen, goose, kimi };
