import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Launch, SignIn, Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { homeFolder } from "../../acpclient/paths.js";
import { programCommand } from "../../acpclient/programs.js";
import type { Env } from "../../acpclient/request.js";
import { antigravityState, GOOGLE_HOSTS, GOOGLE_KEYS, PROJECT_FOLDERS, PROTECTED_PATHS } from "../agy/google.js";
import { cloudSignIn } from "../shared/clouds.js";
import { findProgram } from "../shared/command-line.js";
import { namedProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { refuseHooks, untrustedFiles } from "../shared/project-trust.js";
import { extraArgs } from "./extra-args.js";
import { failureInLog, failureInReply, failureInText, SIGN_IN_HINT } from "./failures.js";
import { toolFacts } from "./tools.js";
import { servesAcp } from "./version.js";

export interface AgyCliOptions extends ProgramOptions {
  /** Use the bridge even where agy has `agy acp`. */
  bridge?: boolean;
}

/** In print mode agy runs a project's hooks with no question of trust. */
const HOOK_FILES = PROJECT_FOLDERS.map((folder) => join(folder, "hooks.json"));

/** The Antigravity CLI, `agy`: through its own `agy acp` from 1.5.0, and through the bridge from 1.1.15. */
export function agyCli(options: AgyCliOptions = {}): Adapter {
  return {
    name: "agy-cli",
    locate: ({ env }) => locateAgyCli(options, env),
    async prepare(launch, site, signal) {
      const env = { ...site.env, ...launch.env };
      const native = (await servesAcp(launch.command, { ...site, env }, signal)) && !options.bridge;
      if (!native) refuseHooks("agy", untrustedFiles(site, HOOK_FILES));
      // The bridge reads these for itself. They are checked here so that a bad one starts nothing.
      const extra = extraArgs(env, native ? "native" : "bridge");
      const command = native ? [...launch.command, "acp", ...extra] : [...programCommand("bridge"), ...launch.command];
      return { ...launch, command };
    },
    signIn,
    signInHint: SIGN_IN_HINT,
    credentials: GOOGLE_KEYS,
    protectedPaths: PROTECTED_PATHS,
    state: (site) => [...antigravityState(site), join(homeFolder(site.env), ".pi-go", "agy-bridge")],
    signInNeeds: ({ env }) => (env.AGY_ADC_AUTH ? cloudSignIn("google", env) : {}),
    hosts: ({ env }) => [...GOOGLE_HOSTS, env.GOOGLE_GEMINI_BASE_URL],
    // From 1.5.7 a session starts in `auto`, which does not ask.
    askingModes: ["default"],
    failureInLog,
    failureInText,
    failureInReply,
    toolFacts,
  };
}

/** The command that starts agy itself. An update in mid-run could change the version that was probed. */
export function locateAgyCli(options: ProgramOptions, env: Env): Launch {
  return withEnv(findAgy(options, env), {
    AGY_CLI_DISABLE_AUTO_UPDATE: env.AGY_CLI_DISABLE_AUTO_UPDATE ?? "true",
  });
}

function findAgy(options: ProgramOptions, env: Env): Launch {
  const named = namedProgram(options, ["PI_ACP_AGY_CLI_CMD", "AGY_BIN"], [], env);
  if (named) return named;
  const found = findProgram("agy", env);
  if (found) return { command: [found], source: "PATH" };
  throw new SubagentError(
    "not_installed",
    "The Antigravity CLI is not installed: there is no agy on PATH.",
    "Install it from https://antigravity.google/docs/cli, or set AGY_BIN to the program.",
  );
}

/** A browser sign-in lies in the system's keyring, where it cannot be seen. A key counts only with its setting. */
function signIn({ env }: Site): SignIn {
  const settings = join(homeFolder(env), ".gemini", "antigravity-cli", "settings.json");
  if (env.GEMINI_API_KEY?.trim() && selectsApiKey(settings)) {
    return { state: "ready", detail: `GEMINI_API_KEY is set, and ${settings} selects it.` };
  }
  const detail = "agy keeps its sign-in in the system's keyring; `subagent models agy-cli` tests it.";
  return { state: "unknown", detail, hint: SIGN_IN_HINT };
}

function selectsApiKey(settings: string): boolean {
  try {
    return /"modelProvider"\s*:\s*"gemini"/.test(readFileSync(settings, "utf8"));
  } catch {
    return false;
  }
}
