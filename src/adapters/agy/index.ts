import { resolve } from "node:path";
import type { Adapter } from "../../acpclient/adapter.js";
import { asWire } from "../../acpclient/wire/values.js";
import { cloudSignIn } from "../shared/clouds.js";
import { type ProgramOptions, withEnv } from "../shared/locate.js";
import { settingsText } from "../shared/sign-in.js";
import { failureInLog, failureInReply, failureInText } from "./failures.js";
import { antigravityState, GOOGLE_HOSTS, GOOGLE_KEYS, PROTECTED_PATHS } from "./google.js";
import { locateAgy } from "./launch.js";
import { AGY_SIGN_IN, agyPreflight } from "./preflight.js";
import { agySettingsFile } from "./settings.js";
import { amendTool, isQuestion, toolFacts } from "./tools.js";

export interface AgyOptions extends ProgramOptions {
  /** A folder to use as `GEMINI_HOME`, apart from the user's hooks, MCP servers and skills. It needs its own sign-in. */
  home?: string;
}

const CANCEL_TEXT = /^\s*(context canceled|The request was cancelled by the client\.)\s*$/;

/** Google Antigravity's ACP server, `agy_acp_server`. */
export function agy(options: AgyOptions = {}): Adapter {
  const { home } = options;
  const profile = home ? { GEMINI_HOME: home.startsWith("~") ? home : resolve(home) } : {};
  return {
    name: "agy",
    registryId: "antigravity-acp",
    locate: ({ env }) => withEnv(locateAgy(options, env), profile),
    signIn: ({ env, cwd }) => agyPreflight({ env: { ...env, ...profile }, cwd }),
    signInHint: AGY_SIGN_IN,
    credentials: GOOGLE_KEYS,
    protectedPaths: PROTECTED_PATHS,
    state: antigravityState,
    signInNeeds({ env, cwd }) {
      const settings = settingsText(agySettingsFile({ env: { ...env, ...profile }, cwd }));
      return /agent-platform|vertex-ai/.test(settings) && !env.GOOGLE_API_KEY ? cloudSignIn("google", env) : {};
    },
    hosts: ({ env }) => [...GOOGLE_HOSTS, env.GOOGLE_GEMINI_BASE_URL],
    askingModes: ["default"],
    sessionMeta({ version = "" }, _site, { instructions: append }) {
      if (/^(agy_acp_server|1\.[0-3]\.)/.test(version)) return undefined;
      // With this tool on, versions from 1.4.2 write a skill into the workspace. Older ones do not know its name.
      return { agy: { disabledTools: ["run_workflow"] }, ...(append && { antigravity: { systemPrompt: { append } } }) };
    },
    takesInstructions: ({ _meta }) => asWire(asWire(asWire(_meta).antigravity).systemPrompt).append === true,
    unreported: ["costUsd"],
    failureInLog,
    failureInText,
    failureInReply,
    isNotice: (chunk, { cancelled }) => cancelled && CANCEL_TEXT.test(chunk),
    amendTool,
    toolFacts,
    isQuestion,
  };
}
