import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Adapter, Launch, RpcError, Site, ToolFacts, Wire } from "../acpclient/adapter.js";
import { type Failure, SubagentError } from "../acpclient/errors.js";
import type { ToolCall } from "../acpclient/events.js";
import { knownModelFailure, stopFailure } from "../acpclient/model-failure.js";
import { entriesOf } from "../acpclient/paths.js";
import { plainCommands } from "../acpclient/permissions/command-line.js";
import { asString, asWire, asWires, isWire } from "../acpclient/wire/values.js";
import { keysOf } from "./shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "./shared/locate.js";
import { untrustedFiles, withoutHooks } from "./shared/project-trust.js";
import { providerHosts } from "./shared/providers.js";
import { profileFolder, settingsText, visibleSignIn } from "./shared/sign-in.js";
import { mcpToolNamed } from "./shared/tool-facts.js";

const PROGRAM = { agent: "cline", names: ["cline"], args: ["--acp"] };
const SIGN_IN = "Run `cline auth`, or set CLINE_API_KEY, with CLINE_PROVIDER for another provider than Cline's own.";
/** It runs what lies in these with no question of trust. */
const PROJECT_CODE = [".clinerules/hooks", ".cline/hooks", ".cline/plugins"];
const PATCHED = /\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*)/g;

/** Cline's CLI. */
export function cline(options: ProgramOptions = {}): Adapter {
  return {
    name: "cline",
    registryId: "cline",
    // It would hand its work to a daemon that all its processes share, outside this run's walls.
    locate: ({ env }) =>
      withEnv(locateProgram(PROGRAM, options, env), { CLINE_SESSION_BACKEND_MODE: "local", CLINE_NO_AUTO_UPDATE: "1" }),
    prepare,
    signIn: (site) => visibleSignIn(site.env, ["CLINE_API_KEY"], [], SIGN_IN),
    signInHint: SIGN_IN,
    credentials: keysOf("CLINE"),
    protectedPaths: [".cline", ".clinerules"],
    state: (site) => [profileFolder(site, "CLINE_DIR", ".cline"), dataFolder(site), join(dataFolder(site), "settings")],
    hosts(site) {
      const settings = settingsText(join(dataFolder(site), "settings", "providers.json"));
      return [
        "api.cline.bot",
        "chatgpt.com",
        ...providerHosts({ names: [site.env.CLINE_PROVIDER], settings }, site.env),
      ];
    },
    askingModes: ["act"],
    checkMcpServer({ name }) {
      const message = `cline would drop the MCP server "${name}": it takes servers only from its own settings.`;
      throw new SubagentError("invalid_request", message, "Add it with `cline mcp`, or use another agent.");
    },
    unreported: ["tokens", "costUsd"],
    keepsCancelledWork: true,
    failureInReply,
    amendTool,
    toolFacts,
  };
}

function dataFolder(site: Site): string {
  return site.env.CLINE_DATA_DIR || join(profileFolder(site, "CLINE_DIR", ".cline"), "data");
}

function prepare(launch: Launch, site: Site): Launch {
  const hooks = untrustedFiles(site, PROJECT_CODE).filter((folder) => entriesOf(folder).length > 0);
  // It claims to take images, and drops all of a prompt that is not text.
  return {
    ...withoutHooks(launch, hooks),
    amendCapabilities: (stated) => ({ ...stated, promptCapabilities: { resourceLink: false } }),
  };
}

/** Only the model's errors get this far, and without their status. */
function failureInReply({ code, data }: RpcError): Failure | undefined {
  const text = code === -32603 && asString(asWire(data).message);
  if (!text) return undefined;
  return text.includes("maximum output token limit") ? stopFailure("length") : knownModelFailure(text, SIGN_IN);
}

/** Its tools take their arguments in many shapes, so every string in them counts. */
function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** Its frames name no path, and call a tool that has failed `completed`. A title starts with the tool's name. */
function amendTool(frame: Wire): Wire {
  const { title, rawInput, rawOutput } = frame;
  const results = asWires([rawOutput].flat()).filter((result) => "success" in result);
  if (results.length > 0) {
    const output = results.map(({ result, error }) => asString(result) || asString(error) || "").join("\n");
    return { ...frame, rawOutput: output, ...(results.every(({ success }) => !success) && { status: "failed" }) };
  }
  const name = asString(title)?.split(":")[0];
  const patched = name === "apply_patch" ? [...stringsIn(rawInput).join("\n").matchAll(PATCHED)] : undefined;
  const paths = patched?.map(([, path = ""]) => path.trim()) ?? pathsOf(name, rawInput);
  return { ...frame, name, locations: paths.map((path) => ({ path })), ...(patched && { kind: "edit" }) };
}

function pathsOf(name: string | undefined, input: unknown): string[] {
  return stringsIn(name === "read_files" ? input : name === "editor" && asWire(input).path);
}

function toolFacts({ name = "", kind, input }: ToolCall, _frame: Wire, servers?: string[]): ToolFacts | undefined {
  // Its subagents never ask, so only `all` grants one.
  if (name === "spawn_agent" || name === "ux_verifier") return { role: "delegation" };
  if (name === "skills") return { role: "bookkeeping" };
  if (kind === "execute") return { command: commandOf(input) };
  if (kind === "other") return mcpToolNamed(name, "__", servers);
  return name === "web_search" ? { kind: "fetch" } : { paths: kind === "search" ? ["."] : [] };
}

/** Each line runs in a shell of its own. Where one line for all would read otherwise, this gives what no rule matches. */
function commandOf(input: unknown): string {
  const [given, ...others] = isWire(input) ? Object.values(input) : [input];
  const lines = [given].flat();
  const line = lines.join("\n");
  const isSame = (): boolean =>
    isDeepStrictEqual(
      plainCommands(line),
      lines.flatMap((one) => plainCommands(String(one))),
    );
  const isText = others.length === 0 && lines.every((one) => typeof one === "string");
  return isText && (lines.length === 1 || isSame()) ? line : JSON.stringify(input);
}
