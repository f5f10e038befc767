import type { Adapter } from "../acpclient/adapter.js";
import { errorInLastChunk } from "./error-text.js";
import { locateProgram, type ProgramOptions } from "./locate.js";
import { modelFailure } from "./model-failure.js";
import { visibleSignIn } from "./sign-in.js";
import { KEYS } from "./vendor-keys.js";

const PROGRAM = { agent: "copilot", names: ["copilot"], args: ["--acp", "--stdio"] };
const SIGN_IN = "Run `copilot login`, or set COPILOT_GITHUB_TOKEN.";
const VARIABLES = ["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"];

/** GitHub Copilot CLI. */
export function copilot(options: ProgramOptions = {}): Adapter {
  return {
    name: "copilot",
    locate: ({ env }) => locateProgram(PROGRAM, options, env),
    signIn: ({ env }) => visibleSignIn(env, VARIABLES, [], SIGN_IN),
    signInHint: SIGN_IN,
    credentials: KEYS.github,
    askingModes: ["https://agentclientprotocol.com/protocol/session-modes#agent"],
    askingConfig: { allow_all: "off" },
    cumulativeUsage: true,
    failureInText(ending) {
      const text = errorInLastChunk(ending, /^Error: \S+ \S/);
      return text === undefined ? undefined : modelFailure(text, SIGN_IN);
    },
    isNotice: (chunk) => /^Info: [A-Z/\\]/.test(chunk),
  };
}
