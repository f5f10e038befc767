import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Host, ToolFacts, Wire } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import type { ToolCall } from "../acpclient/events.js";
import { asWire } from "../acpclient/wire/values.js";
import { errorInLastChunk } from "./shared/error-text.js";
import { locateProgram, type ProgramOptions, withEnv } from "./shared/locate.js";
import { modelFailure } from "./shared/model-failure.js";
import { refuseHooks, untrustedFiles } from "./shared/project-trust.js";
import { visibleSignIn } from "./shared/sign-in.js";
import { mcpTool } from "./shared/tool-facts.js";
import { KEYS } from "./shared/vendor-keys.js";

const PROGRAM = { agent: "copilot", names: ["copilot"], args: ["--acp", "--stdio"] };
const SIGN_IN = "Run `copilot login`, or set COPILOT_GITHUB_TOKEN.";
const VARIABLES = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"];

/** GitHub Copilot CLI. */
export function copilot(options: ProgramOptions = {}): Adapter {
  return {
    name: "copilot",
    locate: ({ env }) => withEnv(locateProgram(PROGRAM, options, env), { COPILOT_ALLOW_ALL: "false" }),
    prepare(launch, host) {
      refuseHooks("copilot", projectHooks(host));
      return launch;
    },
    signIn: ({ env }) => visibleSignIn(env, VARIABLES, [], SIGN_IN),
    signInHint: SIGN_IN,
    credentials: KEYS.github,
    askingModes: ["https://agentclientprotocol.com/protocol/session-modes#agent"],
    askingConfig: { allow_all: "off" },
    cumulativeUsage: true,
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
    amendTool,
    toolFacts,
  };
}

/** Over ACP it runs these even in a folder that it does not trust. */
function projectHooks(host: Host): string[] {
  return untrustedFiles(host, [join(".github", "hooks")]).flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((name) => /\.json$/i.test(name))
      .map((name) => join(folder, name)),
  );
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
