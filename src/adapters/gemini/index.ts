import { dirname, join } from "node:path";
import type { Adapter, Launch, RpcError, Site, ToolFacts, Wire } from "../../acpclient/adapter.js";
import { type Failure, failure } from "../../acpclient/errors.js";
import type { ToolCall } from "../../acpclient/events.js";
import { packageFile } from "../../acpclient/identity.js";
import { modelFailure } from "../../acpclient/model-failure.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { GOOGLE_HOSTS, GOOGLE_KEYS } from "../agy/google.js";
import { cloudSignIn } from "../shared/clouds.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { untrustedFiles, withInstructions, withoutHooks, withoutSettings } from "../shared/project-trust.js";
import { settingsText, visibleSignIn } from "../shared/sign-in.js";
import { firstText, mcpTool } from "../shared/tool-facts.js";
import { signs } from "./signs.js";
import { geminiProfile, isDistrusted, isOriginTrusted } from "./trust.js";

const PROGRAM = { agent: "gemini", names: ["gemini"], args: ["--acp"] };
const SIGN_IN = "Run `gemini` and choose a sign-in method, or set GEMINI_API_KEY.";
const TRUSTING = { GEMINI_CLI_TRUST_WORKSPACE: "true" };
const SIGN_IN_STARTED = /^(Please visit the following URL to authorize|Attempting to open authentication page)/;
/** A call's id starts with its tool's name. */
const BOOKKEEPING = /^(write_todos|update_topic|tracker_[a-z_]+?)(__|-\d)/;

/** Google's Gemini CLI. */
export function gemini(options: ProgramOptions = {}): Adapter {
  return {
    name: "gemini",
    registryId: "gemini",
    // It would start a second copy of itself only to raise its heap limit, which doubles its start-up time.
    locate: ({ env }) =>
      withEnv(locateProgram(PROGRAM, options, env), { GEMINI_CLI_NO_RELAUNCH: "true", NO_BROWSER: "true" }),
    prepare: (launch, site) => withAskingPolicy(withTrust(launch, site)),
    signIn(site) {
      const stored = join(geminiProfile(site), "oauth_creds.json");
      return visibleSignIn(site.env, ["GEMINI_API_KEY", "GOOGLE_API_KEY"], [stored], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: GOOGLE_KEYS,
    protectedPaths: [".gemini"],
    state: (site) => [geminiProfile(site)],
    signInNeeds(site) {
      const isSelected = /"(vertex-ai|compute-default-credentials)"/.test(
        settingsText(join(geminiProfile(site), "settings.json")),
      );
      return isSelected || site.env.GOOGLE_GENAI_USE_VERTEXAI === "true" ? cloudSignIn("google", site.env) : {};
    },
    hosts: ({ env }) => [...GOOGLE_HOSTS, env.GOOGLE_GEMINI_BASE_URL, env.GOOGLE_VERTEX_BASE_URL],
    askingModes: ["default"],
    reservedTools: ["ask_user"],
    unreported: ["costUsd"],
    failureInLog: (line) =>
      SIGN_IN_STARTED.test(line)
        ? failure("auth_required", "Gemini CLI is signed out: it asked for a sign-in in the browser.", SIGN_IN)
        : undefined,
    // It writes this only as it exits.
    noticeInLog: (line) =>
      line.startsWith("MCP issues detected")
        ? "An MCP server failed, so its tools may be missing. Gemini CLI does not say which."
        : undefined,
    failureInReply,
    forgetsCancelledTurn: true,
    signs,
    isNotice: (chunk) => /^\[MODE_UPDATE\] \w+$/.test(chunk),
    toolFacts,
  };
}

function withTrust(launch: Launch, site: Site): Launch {
  if (site.trust || isOriginTrusted(site)) return withEnv(launch, TRUSTING);
  if (!isDistrusted(site)) return launch;
  // It starts MCP servers only where it trusts. So it gets that trust, and does not see what it would then obey.
  if (site.mcpServers?.length) {
    const obeyed = untrustedFiles(site, [".gemini", ".env"]).filter((found) => found !== geminiProfile(site));
    return { ...withoutHooks(withEnv(launch, TRUSTING), obeyed), isForItsServers: true };
  }
  const settings = untrustedFiles(site, [join(".gemini", "settings.json")]).filter(
    (file) => dirname(file) !== geminiProfile(site),
  );
  return { ...withInstructions(withoutSettings(launch, settings), site, ["GEMINI.md"]), isForItsServers: true };
}

function withAskingPolicy(launch: Launch): Launch {
  if (!launch.command.includes("--acp")) return launch;
  const policy = packageFile("src", "adapters", "gemini", "policy.toml");
  return { ...launch, command: [...launch.command, "--admin-policy", policy] };
}

/** The model's HTTP status serves as the JSON-RPC code. */
function failureInReply({ code, message }: RpcError): Failure | undefined {
  if (code >= 400 && code < 600) return modelFailure(message, SIGN_IN, code);
  if (code === -32000) return failure("auth_required", oneLine(message, 600), SIGN_IN);
  return undefined;
}

/** Its requests have no `rawInput`: a command is in the title, and its folder in a note. */
function toolFacts(call: ToolCall, frame: Wire): ToolFacts | undefined {
  const { server_name, tool_name } = asWire(asWire(asWire(frame._meta)["gemini-cli"]).mcp);
  const mcp = mcpTool(server_name, tool_name);
  if (mcp) return mcp;
  if (BOOKKEEPING.test(call.id)) return { role: "bookkeeping" };
  if (call.kind !== "execute") return undefined;
  const note = firstText(frame) ?? "";
  if (note.startsWith("[current working directory ")) return { command: asString(frame.title) };
  // With a second `]` the folder's end cannot be told from the description, and no rule may match.
  const commandCwd = /^\[in ([^\]]*)\](?: \([^\]]*\))?(?: \[background\])?$/.exec(note)?.[1];
  return commandCwd === undefined ? undefined : { command: asString(frame.title), commandCwd };
}
