// agy passes over a key that nothing has selected, and spends its cached login. Google's terms forbid that use of a
// personal one, so with a key either the key is used or nothing runs.
import { join } from "node:path";
import type { SignIn, Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { homeFolder } from "../../acpclient/paths.js";
import type { Env } from "../../acpclient/request.js";
import { compareVersions } from "../shared/model-name.js";
import { settingsText } from "../shared/sign-in.js";
import { extraArgs } from "./extra-args.js";
import { SIGN_IN_HINT } from "./failures.js";

const FIRST_WITH_SETTINGS_FLAG = [1, 4, 11];
const SELECTS_KEY = /"modelProvider"\s*:\s*"gemini"/;
const SETTING = '"modelProvider": "gemini"';

export function settingsFile(env: Env): string {
  return join(homeFolder(env), ".gemini", "antigravity-cli", "settings.json");
}

export function hasKey(env: Env): boolean {
  return Boolean(env.GEMINI_API_KEY?.trim());
}

/** A browser sign-in lies in the system's keyring, where it cannot be seen. */
export function signIn({ env }: Site): SignIn {
  if (!hasKey(env)) {
    const detail =
      "GEMINI_API_KEY is not set, so a run would spend the login in agy's keyring, if there is one. Google's terms forbid that for a personal login.";
    return { state: "unknown", detail, hint: SIGN_IN_HINT };
  }
  const condition = ` An agy older than ${FIRST_WITH_SETTINGS_FLAG.join(".")} is refused until ${settingsFile(env)} has ${SETTING}.`;
  const isSelected = SELECTS_KEY.test(settingsText(settingsFile(env)));
  return { state: "ready", detail: `GEMINI_API_KEY is set, and runs use it.${isSelected ? "" : condition}` };
}

/** The arguments that make print mode use the key, if there is one. Throws where none can. */
export function keyArgs(env: Env, version: number[]): string[] {
  if (!hasKey(env) || SELECTS_KEY.test(settingsText(settingsFile(env)))) return [];
  // The user's own `--settings` would come later, and replace ours.
  const own = extraArgs(env, "bridge");
  const hasOwn = own.some((arg) => /^--?settings(=|$)/.test(arg));
  if (hasOwn && SELECTS_KEY.test(own.join(" "))) return [];
  if (!hasOwn && compareVersions(version, FIRST_WITH_SETTINGS_FLAG) >= 0) return ["--settings", `{${SETTING}}`];
  throw new SubagentError(
    "auth_required",
    `GEMINI_API_KEY is set, but agy ${version.join(".")} would pass it over and spend its own login.`,
    `Put ${SETTING} in ${settingsFile(env)}. To use the login instead, unset GEMINI_API_KEY.`,
  );
}
