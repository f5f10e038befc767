import { join } from "node:path";
import type { Adapter, Sign, Site, ToolFacts, Wire } from "../../acpclient/adapter.js";
import type { ToolCall } from "../../acpclient/events.js";
import { countsIn } from "../../acpclient/turn/usage.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { keysOf } from "../shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { type Providers, providerHosts, providerNeeds } from "../shared/providers.js";
import { settingsText, visibleSignIn } from "../shared/sign-in.js";
import { firstText, mcpToolNamed, searchedPaths } from "../shared/tool-facts.js";
import { qwenProfile, withSettings } from "./settings.js";

const PROGRAM = { agent: "qwen", registryId: "qwen-code", names: ["qwen"], args: ["--acp"] };
const SIGN_IN = "Run `qwen` and choose a sign-in with /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL.";
const ENV = {
  // It would start a second copy of itself only to raise its heap limit.
  QWEN_CODE_NO_RELAUNCH: "true",
  // Otherwise the first turn goes ahead without the tools of a server that is slow to start.
  QWEN_CODE_LEGACY_MCP_BLOCKING: "1",
  NO_BROWSER: "1",
};

/** Alibaba's Qwen Code. */
export function qwen(options: ProgramOptions = {}): Adapter {
  return {
    name: "qwen",
    registryId: PROGRAM.registryId,
    locate: ({ env }) => withEnv(locateProgram(PROGRAM, options, env), ENV),
    prepare: withSettings,
    signIn(site) {
      const { variables = [] } = providerNeeds(providersOf(site), site.env);
      const stored = ["oauth_creds.json", ".env"].map((name) => join(qwenProfile(site), name));
      return visibleSignIn(site.env, variables, stored, SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: keysOf("QWEN|DASHSCOPE|BAILIAN", "QWEN_CUSTOM_API_KEY_\\w+"),
    protectedPaths: [".qwen"],
    state: (site) => [qwenProfile(site)],
    signInNeeds: (site) => providerNeeds(providersOf(site), site.env),
    hosts: (site) => ["*.aliyuncs.com", "*.qwen.ai", ...providerHosts(providersOf(site), site.env)],
    // It starts in `auto`, where a model decides what may run.
    askingModes: ["default"],
    unreported: ["costUsd"],
    keepsCancelledWork: true,
    signs: () => readSign,
    amendTool: (frame) => ({ ...frame, name: asWire(frame._meta).toolName }),
    toolFacts,
  };
}

function providersOf(site: Site): Providers {
  const settings = settingsText(join(qwenProfile(site), "settings.json"));
  const selected = /"selectedType"\s*:\s*"([a-z]+)/.exec(settings)?.[1];
  return { names: [selected ?? (site.env.OPENAI_BASE_URL && "openai")], settings };
}

/** Each model call's tokens come with an empty chunk. */
function readSign(frame: Wire): Sign | undefined {
  const { usage, toolName } = asWire(frame._meta);
  if (usage && frame.sessionUpdate === "agent_message_chunk") return { usage: countsIn(asWire(usage)) };
  const isLeft = toolName === "run_shell_command" && firstText(frame)?.startsWith("Background shell started");
  return isLeft ? { notice: "A command was left to run in the background, so that work may be cut off." } : undefined;
}

function toolFacts({ name = "", kind, input }: ToolCall, _frame: Wire, servers?: string[]): ToolFacts | undefined {
  const { path, pattern, directory } = asWire(input);
  if (/^(todo_write|tool_search)$/.test(name)) return { role: "bookkeeping" };
  if (name.startsWith("mcp__")) return mcpToolNamed(name.slice("mcp__".length), "__", servers);
  if (name === "web_search") return { kind: "fetch" };
  if (kind === "search") return { paths: searchedPaths(path, name === "glob" && pattern) };
  return kind === "execute" ? { commandCwd: asString(directory) || undefined } : { paths: [] };
}
