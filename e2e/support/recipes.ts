// How to point each real agent at the scripted model, with a fake key, no telemetry and no updates. All else is
// as a new user has it: retries are on, and the folder is not trusted.
import { fileURLToPath } from "node:url";
import type { Reply } from "./model-apis.js";

/** The model's side of each kind of tool call, in one agent's own tools. Paths are absolute. */
export interface Tools {
  read(path: string): Reply;
  write(path: string, content: string): Reply;
  shell(command: string): Reply;
  mcp(server: string, tool: string, input: object): Reply;
}

export interface Setup {
  url: string;
  signedIn: boolean;
  /** With them, a model that keeps failing takes minutes to be given up. */
  retries: boolean;
}

export interface Recipe {
  /** The variable that holds the fake key. */
  key: string;
  env(setup: Setup): Record<string, string>;
  /** By path inside HOME. */
  files(setup: Setup): Record<string, string>;
  tools: Tools;
}

export const patchThatAdds = (path: string, content: string) =>
  `*** Begin Patch\n*** Add File: ${path}\n${content.trimEnd().replace(/^/gm, "+")}\n*** End Patch\n`;

const gemini: Recipe = {
  key: "GEMINI_API_KEY",
  env: ({ url }) => ({ GOOGLE_GEMINI_BASE_URL: url }),
  files: ({ retries }) => ({
    ".gemini/settings.json": JSON.stringify({
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, ...(!retries && { maxAttempts: 1 }) },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      security: { auth: { selectedType: "gemini-api-key" } },
      model: { name: "gemini-2.5-pro" },
      tools: { useRipgrep: false },
    }),
  }),
  tools: {
    read: (file_path) => ({ tool: "read_file", input: { file_path } }),
    write: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
    shell: (command) => ({ tool: "run_shell_command", input: { command } }),
    mcp: (server, tool, input) => ({ tool: `mcp_${server}_${tool}`, input }),
  },
};

const claude: Recipe = {
  key: "ANTHROPIC_API_KEY",
  env: ({ url, retries }) => ({
    ANTHROPIC_BASE_URL: url,
    ...(!retries && { CLAUDE_CODE_MAX_RETRIES: "0" }),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_AUTOUPDATER: "1",
  }),
  files: () => ({}),
  tools: {
    read: (file_path) => ({ tool: "Read", input: { file_path } }),
    write: (file_path, content) => ({ tool: "Write", input: { file_path, content } }),
    shell: (command) => ({ tool: "Bash", input: { command, description: "Run a command" } }),
    mcp: (server, tool, input) => ({ tool: `mcp__${server}__${tool}`, input }),
  },
};

const copilot: Recipe = {
  key: "COPILOT_PROVIDER_API_KEY",
  env: ({ url }) => ({
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_MODEL: "gpt-4.1",
    COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
    // It unpacks itself here on its first start, so all runs share one folder.
    XDG_CACHE_HOME: fileURLToPath(new URL("../node_modules/.cache", import.meta.url)),
  }),
  files: () => ({}),
  tools: {
    read: (path) => ({ tool: "view", input: { path } }),
    write: (path, file_text) => ({ tool: "create", input: { path, file_text } }),
    shell: (command) => ({ tool: "bash", input: { command, description: "Run a command" } }),
    mcp: (server, tool, input) => ({ tool: `${server}-${tool}`, input }),
  },
};

const codex: Recipe = {
  key: "OPENAI_API_KEY",
  env: () => ({}),
  files: ({ url, signedIn, retries }) => ({
    ".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
chatgpt_base_url = "${url}/backend-api/"
web_search = "disabled"
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
${signedIn ? 'env_key = "OPENAI_API_KEY"' : "requires_openai_auth = true"}
${retries ? "" : "request_max_retries = 0\nstream_max_retries = 0"}
[analytics]
enabled = false
[feedback]
enabled = false
[otel]
metrics_exporter = "none"
[features]
plugins = false
remote_plugin = false
apps = false
`,
  }),
  tools: {
    read: (path) => ({ tool: "exec_command", input: { cmd: `cat ${path}` } }),
    write: (path, content) => ({ tool: "apply_patch", input: patchThatAdds(path, content) }),
    // Codex asks only for a command that the model wants to run outside the read-only sandbox.
    shell: (cmd) => ({
      tool: "exec_command",
      input: { cmd, sandbox_permissions: "require_escalated", justification: "It has to write." },
    }),
    mcp: (server, tool, input) => ({ tool, namespace: `mcp__${server}`, input }),
  },
};

export const RECIPES = { gemini, claude, copilot, codex };
