import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Adapter, Ending, Launch, Sign, Site, Wire } from "../../acpclient/adapter.js";
import { type Failure, failure, messageOf, SubagentError } from "../../acpclient/errors.js";
import { modelFailure, stopFailure } from "../../acpclient/model-failure.js";
import { projectFolders } from "../../acpclient/paths.js";
import { plainCommands } from "../../acpclient/permissions/command-line.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { keysOf } from "../shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { untrustedFiles, withInstructions, withoutSettings } from "../shared/project-trust.js";
import { profileFolder, settingsText, visibleSignIn } from "../shared/sign-in.js";
import { firstText, mcpTool } from "../shared/tool-facts.js";
import { OPEN_MODE, withOpenProfile } from "./open-profile.js";

const PROGRAM = { agent: "codex", names: ["codex-acp"], args: [] };
const SIGN_IN = "Run `codex login`, or `printenv OPENAI_API_KEY | codex login --with-api-key`.";
const SYSTEM_SHELL = /^(\/usr(\/local)?|\/opt\/homebrew)?\/bin\/(ba|z)?sh$/;
const NOTICE = /^(?:(?:Config warning|Warning): .*|\*Context compacted .*\*)\n\n$/s;

/** OpenAI's Codex, through `codex-acp`. */
export function codex(options: ProgramOptions = {}): Adapter {
  return {
    name: "codex",
    registryId: "codex-acp",
    locate: ({ env }) =>
      withEnv(locateProgram(PROGRAM, options, env), { INITIAL_AGENT_MODE: "read-only", NO_BROWSER: "1" }),
    prepare: (launch, site) => withOpenProfile(distrustProjectSettings(launch, site), site),
    signIn(site) {
      const stored = join(profileOf(site), "auth.json");
      return visibleSignIn(site.env, [], [stored], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: keysOf("OPENAI|AZURE_OPENAI|CODEX"),
    protectedPaths: [".codex"],
    state: (site) => [profileOf(site)],
    privateState: (site) => ["shell_snapshots", "tmp"].map((name) => join(profileOf(site), name)),
    signInNeeds: (site) => ({ variables: providerSettings(site, "env_key") }),
    hosts: (site) => [
      "*.openai.com",
      "chatgpt.com",
      site.env.OPENAI_BASE_URL,
      ...providerSettings(site, "\\w*base_url"),
    ],
    // In its other modes it edits the workspace unasked.
    askingModes: ["read-only"],
    workspaceModes: [OPEN_MODE, "workspace-write"],
    confinesCommands: true,
    // Otherwise the first turn goes ahead without the tools of a server that is slow to start.
    sessionMeta: () => ({ mcpStartupAwaitTimeoutMs: 30_000 }),
    // Codex leaves within 20 ms, but `codex-acp` then waits out a timer of 2 s.
    tidiesWithinMs: 40,
    unreported: ["costUsd"],
    failureInText,
    isNotice: (chunk) => NOTICE.test(chunk),
    signs: () => readSign,
    amendTool,
    toolFacts(call) {
      const { server, tool, command, cwd } = asWire(call.input);
      if (typeof command === "string") return { command: unwrapped(command, asString(cwd) ?? "") };
      return call.kind === "execute" ? mcpTool(server, tool) : undefined;
    },
  };
}

/** The line that the model wrote. The model can name a shell too, so only the system's own are taken off. */
function unwrapped(line: string, cwd: string): string {
  const [command, ...others] = plainCommands(line) ?? [];
  const [first = "", flag, inner, ...rest] = command && others.length === 0 ? command.words : [];
  const isShell = SYSTEM_SHELL.test(first) || (first === process.env.SHELL && /\/(ba|z)?sh$/.test(first));
  if (isShell && /^-l?c$/.test(flag ?? "") && inner !== undefined && rest.length === 0) return inner;
  // Some versions of `codex-acp` take the shell off, but leave its quotes if they come in pieces: `'git diff HEAD''^'`.
  // A quoted path of a program looks the same.
  return /^['"]/.test(line) && first && flag === undefined && !existsSync(resolve(cwd, first)) ? first : line;
}

function profileOf(site: Site): string {
  return profileFolder(site, "CODEX_HOME", ".codex");
}

/** The values of a key in the user's config.toml, in any of its providers. */
function providerSettings(site: Site, key: string): string[] {
  const config = settingsText(join(profileOf(site), "config.toml"));
  return Array.from(
    config.matchAll(new RegExp(`^\\s*${key}\\s*=\\s*["']([^"'\\s]+)`, "gm")),
    ([, value]) => value as string,
  );
}

/**
 * `codex-acp` trusts any project, whose rules may then run commands outside the sandbox and whose MCP servers start
 * unasked. Distrust also hides AGENTS.md, so it is kept for projects that have such settings.
 */
function distrustProjectSettings(launch: Launch, site: Site): Launch {
  const names = ["config.toml", "rules", "hooks.json"].map((name) => join(".codex", name));
  const files = untrustedFiles(site, names).filter((found) => dirname(found) !== profileOf(site));
  if (files.length === 0) return launch;

  const config = callerConfig(site.env.CODEX_CONFIG);
  const distrusted = projectFolders(site.cwd).map((folder) => [folder, { trust_level: "untrusted" }]);
  const projects = { ...Object.fromEntries(distrusted), ...asWire(config.projects) };
  const distrusting = withEnv(launch, { CODEX_CONFIG: JSON.stringify({ ...config, projects }) });
  return withInstructions(withoutSettings(distrusting, files), site, ["AGENTS.override.md", "AGENTS.md"]);
}

function callerConfig(json: string | undefined): Wire {
  try {
    return asWire(JSON.parse(json || "{}"));
  } catch (error) {
    throw new SubagentError("invalid_request", `CODEX_CONFIG is not JSON: ${messageOf(error)}`, "Mend or unset it.");
  }
}

/** The thread's status says that the text is an error, so no words need matching. */
function failureInText({ sessionMeta, lastChunk, reply }: Ending): Failure | undefined {
  const failed = asWire(asWire(sessionMeta?.codex).threadStatus).type === "systemError";
  if (!failed || !reply) return undefined;
  const cutOff = stopFailure(/Incomplete response returned, reason: (\w+)/.exec(lastChunk)?.[1]);
  if (cutOff) return cutOff;
  const key = /^Missing environment variable: `(\w+)`/.exec(lastChunk)?.[1];
  if (!key) return modelFailure(lastChunk, SIGN_IN);
  const hint = `Set ${key}, or pass it in \`env\`.`;
  return failure("auth_required", `Codex's model provider needs ${key}.`, hint);
}

/** A server that did not start is reported as a tool call. */
function isMcpFailure({ toolCallId }: Wire): boolean {
  return asString(toolCallId)?.startsWith("mcp_startup.") === true;
}

function readSign(frame: Wire): Sign | undefined {
  if (isMcpFailure(frame)) return { notice: firstText(frame) };
  return asWire(asWire(asWire(frame._meta).codex).error).willRetry ? { message: "abandoned" } : undefined;
}

/** A command's output goes to a terminal that we never offered. */
function amendTool(frame: Wire): Wire | undefined {
  if (isMcpFailure(frame)) return undefined;
  const outputDelta = asString(asWire(asWire(frame._meta).terminal_output_delta).data);
  return outputDelta === undefined ? frame : { ...frame, outputDelta };
}
