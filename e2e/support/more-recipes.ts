// The recipes of the agents in e2e/more-agents.
import { fileURLToPath } from "node:url";
import { patchThatAdds, type Recipe } from "./recipes.js";

const json = JSON.stringify;
const OPENCODE = `../more-agents/node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`;

const opencode: Recipe = {
  key: "OPENCODE_API_KEY",
  env: () => ({
    // The package's own command is put in place by an install script.
    PI_ACP_OPENCODE_CMD: fileURLToPath(new URL(OPENCODE, import.meta.url)),
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    npm_config_offline: "true",
  }),
  files: ({ url }) => ({
    ".config/opencode/opencode.json": json({
      // OpenCode itself adds this line to a file that lacks it.
      $schema: "https://opencode.ai/config.json",
      autoupdate: false,
      share: "disabled",
      enabled_providers: ["scripted"],
      model: "scripted/one",
      small_model: "scripted/one",
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          models: { one: { modalities: { input: ["text", "image"], output: ["text"] } }, two: {} },
          options: { baseURL: `${url}/v1`, apiKey: "{env:OPENCODE_API_KEY}" },
        },
      },
    }),
    // These two keep it from running npm when it starts.
    ".config/opencode/node_modules/.keep": "",
    ".config/opencode/package-lock.json": json({ packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }),
  }),
  tools: {
    read: (filePath) => ({ tool: "read", input: { filePath } }),
    write: (filePath, content) => ({ tool: "write", input: { filePath, content } }),
    shell: (command) => ({ tool: "bash", input: { command, description: "Run a command" } }),
    mcp: (server, tool, input) => ({ tool: `${server}_${tool}`, input }),
  },
};

const qwen: Recipe = {
  key: "OPENAI_API_KEY",
  env: () => ({}),
  files: ({ url, retries }) => ({
    ".qwen/settings.json": json({
      $version: 4,
      general: { enableAutoUpdate: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      security: { auth: { selectedType: "openai" } },
      model: { name: "one" },
      modelProviders: {
        openai: ["one", "two"].map((id) => ({
          id,
          baseUrl: `${url}/v1`,
          envKey: "OPENAI_API_KEY",
          generationConfig: {
            modalities: { image: true },
            ...(!retries && { maxRetries: 0, retryInitialDelayMs: 10, retryMaxDelayMs: 20 }),
          },
        })),
      },
    }),
  }),
  tools: {
    read: (file_path) => ({ tool: "read_file", input: { file_path } }),
    write: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
    shell: (command) => ({ tool: "run_shell_command", input: { command, is_background: false } }),
    mcp: (server, tool, input) => ({ tool: `mcp__${server}__${tool}`, input }),
  },
};

const goose: Recipe = {
  key: "OPENAI_API_KEY",
  env: ({ url, retries }) => ({
    ...(!retries && { GOOSE_PROVIDER_SKIP_BACKOFF: "true" }),
    GOOSE_PROVIDER: "openai",
    GOOSE_MODEL: "gpt-4.1",
    OPENAI_HOST: url,
    GOOSE_TELEMETRY_OFF: "1",
    GOOSE_DISABLE_KEYRING: "1",
  }),
  files: () => ({ ".config/goose/config.yaml": "GOOSE_TELEMETRY_ENABLED: false\n" }),
  tools: {
    // It has no tool that reads text.
    read: (path) => ({ tool: "shell", input: { command: `cat ${path}` } }),
    write: (path, content) => ({ tool: "write", input: { path, content } }),
    shell: (command) => ({ tool: "shell", input: { command } }),
    mcp: (server, tool, input) => ({ tool: `${server}__${tool}`, input }),
  },
};

const kimi: Recipe = {
  key: "KIMI_API_KEY",
  env: ({ retries }) => ({
    ...(!retries && { KIMI_LOOP_MAX_ATTEMPTS_PER_STEP: "1" }),
    KIMI_DISABLE_TELEMETRY: "1",
    KIMI_CODE_NO_AUTO_UPDATE: "1",
    KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START: "0",
  }),
  files: ({ url, signedIn }) => ({
    ".kimi-code/config.toml": `default_model = "one"
telemetry = false
[providers.scripted]
type = "openai"
base_url = "${url}/v1"
${signedIn ? 'api_key = "fake-key-for-the-scripted-model"' : ""}
[models.one]
provider = "scripted"
model = "one"
max_context_size = 200000
capabilities = ["image_in"]
[models.two]
provider = "scripted"
model = "two"
max_context_size = 200000
`,
  }),
  tools: {
    read: (path) => ({ tool: "Read", input: { path } }),
    write: (path, content) => ({ tool: "Write", input: { path, content } }),
    shell: (command) => ({ tool: "Bash", input: { command } }),
    mcp: (server, tool, input) => ({ tool: `mcp__${server}__${tool}`, input }),
  },
};

const cline: Recipe = {
  key: "CLINE_API_KEY",
  env: () => ({
    CLINE_NO_AUTO_UPDATE: "1",
    CLINE_TELEMETRY_DISABLED: "1",
    CLINE_PROVIDER: "openai-compatible",
    CLINE_MODEL: "gpt-4o",
  }),
  files: ({ url }) => ({
    ".cline/data/settings/global-settings.json": json({ telemetryOptOut: true, autoUpdateEnabled: false }),
    ".cline/data/settings/providers.json": json({
      version: 1,
      lastUsedProvider: "openai-compatible",
      providers: {
        "openai-compatible": {
          settings: { provider: "openai-compatible", model: "gpt-4o", baseUrl: `${url}/v1` },
          updatedAt: "2026-01-01T00:00:00.000Z",
          tokenSource: "manual",
        },
      },
    }),
  }),
  tools: {
    read: (path) => ({ tool: "read_files", input: { files: [{ path }] } }),
    write: (path, content) => ({ tool: "apply_patch", input: { input: patchThatAdds(path, content) } }),
    shell: (command) => ({ tool: "run_commands", input: { commands: [command] } }),
    mcp: (server, tool, input) => ({ tool: `${server}__${tool}`, input }),
  },
};

export const MORE_RECIPES = { opencode, qwen, goose, cline, kimi };
