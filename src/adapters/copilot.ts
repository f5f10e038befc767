import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Sign, Site, ToolFacts, Wire } from "../acpclient/adapter.js";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import type { ToolCall } from "../acpclient/events.js";
import { modelFailure, stopFailure } from "../acpclient/model-failure.js";
import { inHome } from "../acpclient/paths.js";
import { countsIn } from "../acpclient/turn/usage.js";
import { asString, asWire } from "../acpclient/wire/values.js";
import { errorInLastChunk } from "./shared/error-text.js";
import { keysOf } from "./shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "./shared/locate.js";
import { TRUST_HINT, untrustedFiles, withoutHooks } from "./shared/project-trust.js";
import { profileFolder, visibleSignIn } from "./shared/sign-in.js";
import { mcpTool } from "./shared/tool-facts.js";

const PROGRAM = { agent: "copilot", names: ["copilot"], args: ["--acp", "--stdio"] };
const SIGN_IN = "Run `copilot login`, or set COPILOT_GITHUB_TOKEN.";
const VARIABLES = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"];
const GITHUB_SETTINGS = ["agents", "copilot", "extensions", "hooks", "lsp.json", "mcp.json"];

/** GitHub Copilot CLI. */
export function copilot(options: ProgramOptions = {}): Adapter {
  return {
    name: "copilot",
    registryId: "github-copilot-cli",
    locate: ({ env }) => withEnv(locateProgram(PROGRAM, options, env), { COPILOT_ALLOW_ALL: "false" }),
    prepare(launch, site) {
      // With a provider of the user's own it neither lists models nor names the one in use.
      const flag = launch.command.indexOf("--model");
      const model = flag === -1 ? site.env.COPILOT_MODEL : launch.command[flag + 1];
      return { ...withoutHooks(launch, projectHooks(site)), model, compileCache: compileCacheOf(site) };
    },
    signIn: ({ env }) => visibleSignIn(env, VARIABLES, [], SIGN_IN),
    signInHint: SIGN_IN,
    credentials: keysOf("COPILOT|GITHUB_COPILOT", "(?:GH|GITHUB)_(?:ENTERPRISE_)?TOKEN"),
    protectedPaths: [".copilot", ...GITHUB_SETTINGS.map((name) => `.github/${name}`)],
    // It unpacks each version of itself into the cache.
    state: (site) => [
      profileFolder(site, "COPILOT_HOME", ".copilot"),
      inHome(site.env, `.cache/copilot/pkg/${process.platform}-${process.arch}`),
      compileCacheOf(site),
    ],
    // With no token of its own it asks `gh` for one.
    signInNeeds: ({ env }) =>
      VARIABLES.some((name) => env[name]) ? {} : { files: [env.GH_CONFIG_DIR ?? inHome(env, ".config/gh")] },
    hosts: ({ env }) =>
      env.COPILOT_PROVIDER_BASE_URL
        ? [env.COPILOT_PROVIDER_BASE_URL]
        : ["*.githubcopilot.com", "api.github.com", env.GH_HOST && `*.${env.GH_HOST}`],
    askingModes: ["https://agentclientprotocol.com/protocol/session-modes#agent"],
    askingConfig: { allow_all: "off" },
    // Only its own events say why the model stopped, and that an MCP server failed.
    clientMeta: { "github.com/copilot": { events: ["assistant.usage", "session.mcp_server_status_changed"] } },
    cumulativeUsage: true,
    unreported: ["costUsd"],
    keepsCancelledWork: true,
    checkMcpServer(server) {
      if (!("command" in server)) return;
      const message = `copilot cannot reach the MCP server "${server.name}" by command.`;
      throw new SubagentError("invalid_request", message, "Serve it over http, and give its `url`.");
    },
    failureInText(ending) {
      const text = errorInLastChunk(ending, /^Error: \S+ \S/);
      return text === undefined ? undefined : modelFailure(text, SIGN_IN);
    },
    isNotice: (chunk) => /^Info: [A-Z/\\]/.test(chunk),
    signs: () => readSign,
    amendTool,
    toolFacts,
  };
}

/** It saves a quarter of a second at each start. */
function compileCacheOf({ env }: Site): string {
  return inHome(env, ".cache/copilot/node-compile-cache");
}

/** Over ACP it runs these even in a folder that it does not trust. */
function projectHooks(site: Site): string[] {
  return untrustedFiles(site, [join(".github", "hooks")]).flatMap((folder) => {
    try {
      const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
      return names.filter((name) => /\.json$/i.test(name)).map((name) => join(folder, name));
    } catch (cause) {
      const message = `Cannot tell whether ${folder} holds hooks: ${messageOf(cause)}.`;
      throw new SubagentError("denied", message, `Make it a readable folder, or remove it. ${TRUST_HINT}`, { cause });
    }
  });
}

function readSign({ type, data, content }: Wire): Sign | undefined {
  const {
    finishReason,
    initiator,
    interactionType,
    status,
    serverName,
    error,
    model,
    cacheReadTokens,
    cacheWriteTokens,
  } = asWire(data);
  if (type === "session.mcp_server_status_changed" && status === "failed") {
    return { notice: `The MCP server "${serverName}" failed to start: ${error}` };
  }
  if (type === "assistant.usage") {
    const usage = countsIn({ ...asWire(data), cachedReadTokens: cacheReadTokens, cachedWriteTokens: cacheWriteTokens });
    if (initiator === "sub-agent" || (interactionType ?? "conversation-agent") !== "conversation-agent")
      return { usage };
    // At the token limit it asks the model for the rest, up to twice.
    const message = finishReason === "length" ? "continued" : undefined;
    return { usage, model: asString(model), failure: stopFailure(finishReason) ?? null, message };
  }
  return /^Info: .*\bretrying\.\.\.$/i.test(asString(asWire(content).text) ?? "")
    ? { message: "abandoned" }
    : undefined;
}

// A call to an MCP tool is titled `server-tool`, and its permission request just `tool`. Both are needed to tell the
// server, so the request's title must not replace the call's.
function amendTool(frame: Wire): Wire {
  const isRequest = frame.sessionUpdate === undefined;
  return isRequest && frame.kind === "other" && /^[\w.-]+$/.test(String(frame.title))
    ? { ...frame, title: undefined }
    : frame;
}

function toolFacts(call: ToolCall, frame: Wire): ToolFacts | undefined {
  // Its frames name no tool. `task` and the to-do tools never ask, so a tool that does cannot pass for one of them.
  if (frame.sessionUpdate && call.kind === "other") {
    const { agent_type, prompt, query, description, database, todos, intent, ...rest } = asWire(call.input);
    if (agent_type && prompt) return { role: "delegation" };
    const isNote = (description && query) || todos || intent;
    if (isNote && Object.keys(rest).length === 0) return { role: "bookkeeping" };
  }
  const suffix = `-${frame.title}`;
  // A `description` argument becomes the title, which is then the model's word and not Copilot's.
  const isNamed =
    frame.kind === "other" && call.title.endsWith(suffix) && call.title !== asWire(call.input).description;
  return isNamed ? mcpTool(call.title.slice(0, -suffix.length), frame.title) : undefined;
}
