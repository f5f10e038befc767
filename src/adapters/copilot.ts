import type { Adapter, ToolFacts, Wire } from "../acpclient/adapter.js";
import type { ToolCall } from "../acpclient/events.js";
import { asWire } from "../acpclient/wire-values.js";
import { errorInLastChunk } from "./error-text.js";
import { locateProgram, type ProgramOptions, withEnv } from "./locate.js";
import { modelFailure } from "./model-failure.js";
import { visibleSignIn } from "./sign-in.js";
import { mcpTool } from "./tool-facts.js";
import { KEYS } from "./vendor-keys.js";

const PROGRAM = { agent: "copilot", names: ["copilot"], args: ["--acp", "--stdio"] };
const SIGN_IN = "Run `copilot login`, or set COPILOT_GITHUB_TOKEN.";
const VARIABLES = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"];

/** GitHub Copilot CLI. */
export function copilot(options: ProgramOptions = {}): Adapter {
  return {
    name: "copilot",
    locate: ({ env }) => withEnv(locateProgram(PROGRAM, options, env), { COPILOT_ALLOW_ALL: "false" }),
    signIn: ({ env }) => visibleSignIn(env, VARIABLES, [], SIGN_IN),
    signInHint: SIGN_IN,
    credentials: KEYS.github,
    askingModes: ["https://agentclientprotocol.com/protocol/session-modes#agent"],
    askingConfig: { allow_all: "off" },
    cumulativeUsage: true,
    noCommandMcpServers: true,
    failureInText(ending) {
      const text = errorInLastChunk(ending, /^Error: \S+ \S/);
      return text === undefined ? undefined : modelFailure(text, SIGN_IN);
    },
    isNotice: (chunk) => /^Info: [A-Z/\\]/.test(chunk),
    amendTool,
    toolFacts,
  };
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
  const suffix = `-${frame.title}`;
  // A `description` argument becomes the title, which is then the model's word and not Copilot's.
  const isNamed =
    frame.kind === "other" && call.title.endsWith(suffix) && call.title !== asWire(call.input).description;
  return isNamed ? mcpTool(call.title.slice(0, -suffix.length), frame.title) : undefined;
}
