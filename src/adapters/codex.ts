import { join } from "node:path";
import type { Adapter, Ending, Wire } from "../acpclient/adapter.js";
import type { Failure } from "../acpclient/errors.js";
import { asString, asWire } from "../acpclient/wire-values.js";
import { locateProgram, type ProgramOptions, withEnv } from "./locate.js";
import { modelFailure } from "./model-failure.js";
import { profileFolder, visibleSignIn } from "./sign-in.js";
import { KEYS } from "./vendor-keys.js";

const PROGRAM = { agent: "codex", names: ["codex-acp"], args: [] };
const SIGN_IN = "Run `codex login`, or `printenv OPENAI_API_KEY | codex login --with-api-key`.";
const NOTICE = /^(?:(?:Config warning|Warning): .*|\*Context compacted .*\*)\n\n$/s;

/** OpenAI's Codex, through `codex-acp`. */
export function codex(options: ProgramOptions = {}): Adapter {
  return {
    name: "codex",
    locate: async ({ env }) =>
      withEnv(await locateProgram(PROGRAM, options, env), { INITIAL_AGENT_MODE: "read-only", NO_BROWSER: "1" }),
    signIn(host) {
      const stored = join(profileFolder(host, "CODEX_HOME", ".codex"), "auth.json");
      return visibleSignIn(host.env, [], [stored], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: KEYS.openai,
    // In its other modes it edits the workspace unasked.
    askingModes: ["read-only"],
    failureInText,
    isNotice: (chunk) => NOTICE.test(chunk),
    amendTool,
  };
}

/** The thread's status says that the text is an error, so no words need matching. */
function failureInText({ sessionMeta, lastChunk, reply }: Ending): Failure | undefined {
  const failed = asWire(asWire(sessionMeta?.codex).threadStatus).type === "systemError";
  return failed && reply ? modelFailure(lastChunk, SIGN_IN) : undefined;
}

/** A command's output goes to a terminal that we never offered. */
function amendTool(frame: Wire): Wire {
  const outputDelta = asString(asWire(asWire(frame._meta).terminal_output_delta).data);
  return outputDelta === undefined ? frame : { ...frame, outputDelta };
}
