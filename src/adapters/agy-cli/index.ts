import { join } from "node:path";
import type { Adapter, Launch, Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { homeFolder } from "../../acpclient/paths.js";
import type { Env } from "../../acpclient/request.js";
import { antigravityState, GOOGLE_HOSTS, GOOGLE_KEYS, PROJECT_FOLDERS, PROTECTED_PATHS } from "../agy/google.js";
import { cloudSignIn } from "../shared/clouds.js";
import { findProgram } from "../shared/command-line.js";
import { namedProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { untrustedFiles, untrustedPlugins, withoutHooks } from "../shared/project-trust.js";
import { failureInLog, failureInReply, failureInText, SIGN_IN_HINT } from "./failures.js";
import { withRoute } from "./route.js";
import { signIn } from "./sign-in.js";
import { toolFacts } from "./tools.js";
import { usableVersion } from "./version.js";

export interface AgyCliOptions extends ProgramOptions {
  /** Use the bridge even where agy has `agy acp`. */
  bridge?: boolean;
}

/** The Antigravity CLI, `agy`: through its own `agy acp` from 1.5.9, and through the bridge from 1.1.15. */
export function agyCli(options: AgyCliOptions = {}): Adapter {
  return {
    name: "agy-cli",
    locate: ({ env }) => locateAgyCli(options, env),
    async prepare(launch, site, signal) {
      const whole = { ...site, env: { ...site.env, ...launch.env } };
      const version = await usableVersion(launch.command, whole, signal);
      return withoutHooks(withRoute(launch, whole, version, options.bridge), projectCode(site));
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
    unreported: ["costUsd"],
    failureInLog,
    failureInText,
    failureInReply,
    toolFacts,
  };
}

/** On both routes agy runs these with no question of trust, and has no switch for them. */
function projectCode(site: Site): string[] {
  const inEach = (...names: string[]): string[] =>
    PROJECT_FOLDERS.flatMap((folder) => names.map((name) => join(folder, name)));
  return [
    ...untrustedFiles(site, inEach("hooks.json", "mcp_config.json", "plugins.json")),
    ...untrustedPlugins(site, inEach("plugins")),
  ];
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
