import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Sign, Site, ToolFacts, Wire } from "../../acpclient/adapter.js";
import type { ToolCall } from "../../acpclient/events.js";
import { inHome } from "../../acpclient/paths.js";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";
import { keysOf } from "../shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { untrustedFiles, withoutSettings } from "../shared/project-trust.js";
import { type Providers, providerHosts, providerNeeds } from "../shared/providers.js";
import { settingsText, visibleSignIn } from "../shared/sign-in.js";
import { mcpToolNamed } from "../shared/tool-facts.js";
import { askingProfile, furnish, kimiProfile } from "./profile.js";

const PROGRAM = { agent: "kimi", registryId: "kimi-code", names: ["kimi"], args: ["acp"] };
const SIGN_IN = "Run `kimi login`, or give a provider its `api_key` in ~/.kimi-code/config.toml.";
const PROJECT_SETTINGS = ["mcp.json", "local.toml"].map((name) => join(".kimi-code", name));
const KINDS = Object.entries({ execute: /^Bash$/, edit: /^(Write|Edit)$/, read: /^(Read|ReadMediaFile|Grep|Glob)$/ });

/** Moonshot AI's Kimi Code. */
export function kimi(options: ProgramOptions = {}): Adapter {
  return {
    name: "kimi",
    registryId: PROGRAM.registryId,
    locate: ({ env }) =>
      withEnv(locateProgram(PROGRAM, options, env), {
        KIMI_CODE_NO_AUTO_UPDATE: "1",
        // It would give up on an MCP tool after a minute, whatever progress that shows. Our own limits bound the call.
        KIMI_MCP_TOOL_TIMEOUT_MS: env.KIMI_MCP_TOOL_TIMEOUT_MS ?? "86400000",
        // Otherwise the first turn goes ahead without the tools of a server that takes over 2 s to start.
        KIMI_MCP_STARTUP_WAIT_MS: env.KIMI_MCP_STARTUP_WAIT_MS ?? "30000",
      }),
    async prepare(launch, site) {
      const told = withEnv(launch, {
        KIMI_CODE_HOME: await furnish(site),
        KIMI_CODE_TRUST_WORKSPACE: site.trust ? "1" : undefined,
      });
      return withoutSettings(told, untrustedFiles(site, [...PROJECT_SETTINGS, ".mcp.json"]));
    },
    signIn: (site) =>
      visibleSignIn(site.env, ["KIMI_MODEL_API_KEY"], [join(kimiProfile(site), "credentials")], SIGN_IN),
    signInHint: SIGN_IN,
    credentials: keysOf("KIMI|MOONSHOT"),
    protectedPaths: [".kimi", ".kimi-code"],
    // The last is that of Kimi CLI, its forerunner, whose command has the same name.
    state: (site) => [kimiProfile(site), askingProfile(site), ...[inHome(site.env, ".kimi")].filter(existsSync)],
    signInNeeds: (site) => providerNeeds(providersOf(site), site.env),
    hosts: (site) => ["*.kimi.com", "*.kimi.ai", ...providerHosts(providersOf(site), site.env)],
    askingModes: ["default"],
    unreported: ["tokens", "costUsd"],
    signs: () => readSign,
    amendTool,
    toolFacts,
  };
}

function providersOf(site: Site): Providers {
  return { names: [], settings: settingsText(join(kimiProfile(site), "config.toml")) };
}

function readSign({ sessionUpdate, title }: Wire): Sign | undefined {
  return sessionUpdate === "notice" && /\bretrying\b/.test(String(title)) ? { message: "abandoned" } : undefined;
}

/** Until a call has ended, its text is its arguments or the request's words, and no output. */
function amendTool(frame: Wire): Wire {
  const { sessionUpdate, title, status, content } = frame;
  if (status === "completed" || status === "failed") return frame;
  const diffs = asWires(content).filter(({ type }) => type === "diff");
  const kind = KINDS.find(([, names]) => names.test(String(title)))?.[0];
  // A request may be the first that is heard of its call. Its title is the tool's name.
  return { ...frame, content: diffs, ...(sessionUpdate === undefined && { name: title, kind }) };
}

/** A request has no arguments. That for a command shows the line, and then its folder. */
function toolFacts(call: ToolCall, frame: Wire, servers?: string[]): ToolFacts | undefined {
  const name = call.name ?? call.title;
  if (/^(TodoList|Skill|Task(List|Output|Stop)|select_tools)$/.test(name)) return { role: "bookkeeping" };
  if (name === "FetchURL" || name === "WebSearch") return { kind: "fetch" };
  if (name.startsWith("mcp__")) return mcpToolNamed(name.slice("mcp__".length), "__", servers);
  if (name !== "Bash" || frame.sessionUpdate) return undefined;
  const [command, folder] = asWires(frame.content).map(({ content }) => asString(asWire(content).text));
  const commandCwd = /^Working directory\n(.*)$/s.exec(folder ?? "")?.[1];
  return commandCwd === undefined ? undefined : { command, commandCwd };
}
