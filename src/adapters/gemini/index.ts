import { join } from "node:path";
import type { Adapter, Launch, RpcError, ToolFacts, Wire } from "../../acpclient/adapter.js";
import { type Failure, failure, SubagentError } from "../../acpclient/errors.js";
import type { ToolCall } from "../../acpclient/events.js";
import { packageFile } from "../../acpclient/identity.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { modelFailure } from "../shared/model-failure.js";
import { TRUST_HINT, trustsProject } from "../shared/project-trust.js";
import { profileFolder, visibleSignIn } from "../shared/sign-in.js";
import { mcpTool } from "../shared/tool-facts.js";
import { KEYS } from "../shared/vendor-keys.js";
import { isDistrusted } from "./trust.js";

const PROGRAM = { agent: "gemini", names: ["gemini"], args: ["--acp"] };
const SIGN_IN = "Run `gemini` and choose a sign-in method, or set GEMINI_API_KEY.";
const SIGN_IN_STARTED = /^(Please visit the following URL to authorize|Attempting to open authentication page)/;

/** Google's Gemini CLI. */
export function gemini(options: ProgramOptions = {}): Adapter {
  return {
    name: "gemini",
    // It would start a second copy of itself only to raise its heap limit, which doubles its start-up time.
    locate: ({ env }) =>
      withEnv(locateProgram(PROGRAM, options, env), { GEMINI_CLI_NO_RELAUNCH: "true", NO_BROWSER: "true" }),
    prepare: (launch, host) =>
      withAskingPolicy(trustsProject(host) ? withEnv(launch, { GEMINI_CLI_TRUST_WORKSPACE: "true" }) : launch),
    signIn(host) {
      const stored = join(profileFolder(host, "GEMINI_CLI_HOME", ""), ".gemini", "oauth_creds.json");
      return visibleSignIn(host.env, ["GEMINI_API_KEY", "GOOGLE_API_KEY"], [stored], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: KEYS.google,
    askingModes: ["default"],
    checkMcpServer({ name }, host) {
      const message = `Gemini CLI does not trust ${host.cwd}, so it would not start the MCP server "${name}".`;
      if (isDistrusted(host)) throw new SubagentError("invalid_request", message, TRUST_HINT);
    },
    failureInLog: (line) =>
      SIGN_IN_STARTED.test(line)
        ? failure("auth_required", "Gemini CLI is signed out: it asked for a sign-in in the browser.", SIGN_IN)
        : undefined,
    failureInReply,
    isNotice: (chunk) => /^\[MODE_UPDATE\] \w+$/.test(chunk),
    toolFacts,
  };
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
  if (call.kind !== "execute") return undefined;
  const note = asString(asWire(asWires(frame.content)[0]?.content).text) ?? "";
  if (note.startsWith("[current working directory ")) return { command: asString(frame.title) };
  // With a second `]` the folder's end cannot be told from the description, and no rule may match.
  const commandCwd = /^\[in ([^\]]*)\](?: \([^\]]*\))?(?: \[background\])?$/.exec(note)?.[1];
  return commandCwd === undefined ? undefined : { command: asString(frame.title), commandCwd };
}
