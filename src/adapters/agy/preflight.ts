import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SignIn, Site } from "../../acpclient/adapter.js";
import { toFailure } from "../../acpclient/errors.js";
import type { Env } from "../../acpclient/request.js";
import { oneLine } from "../../acpclient/text.js";
import { type AgySettings, readAgySettings } from "./settings.js";

export const AGY_SIGN_IN = "Run `subagent login agy`.";

/** Checks what the selected auth type needs. It starts nothing and never reads a token. */
export function agyPreflight(site: Site): Promise<SignIn> {
  return readAgySettings(site).then(
    (settings) => checkAuthType(settings, site.env),
    (error) => {
      const { message, hint } = toFailure(error);
      return signedOut(message, hint);
    },
  );
}

/** Whether all that `settings.authType` needs is there. */
export function checkAuthType(settings: AgySettings, env: Env): SignIn {
  const { authType, file } = settings;
  switch (authType) {
    case undefined:
      return signedOut(
        `No sign-in method is selected: auth.type is not set in ${file}.`,
        env.GEMINI_API_KEY
          ? `GEMINI_API_KEY alone selects nothing. Run \`subagent login agy\`, or put {"auth":{"type":"gemini-api-key"}} in that file.`
          : AGY_SIGN_IN,
      );
    case "gemini-api-key":
      return env.GEMINI_API_KEY?.trim()
        ? { state: "ready", detail: "gemini-api-key: GEMINI_API_KEY is set." }
        : signedOut(
            `${file} selects gemini-api-key, but GEMINI_API_KEY is not set.`,
            "Set GEMINI_API_KEY to a key from https://aistudio.google.com/apikey.",
          );
    case "oauth-personal":
      return storedToken(settings, "acp_token.json", env);
    case "oauth-business":
      return missingProject(settings) ?? storedToken(settings, "acp_business_token.json", env);
    case "agent-platform":
      return agentPlatform(settings, env);
    default:
      return {
        state: "unknown",
        detail: `${file} selects "${oneLine(authType, 60)}", which is not gemini-api-key, agent-platform, oauth-business or oauth-personal.`,
        hint: AGY_SIGN_IN,
      };
  }
}

function storedToken({ authType, folder }: AgySettings, name: string, env: Env): SignIn {
  const token = join(folder, name);
  if (existsSync(token)) return { state: "ready", detail: `${authType}: a token is stored in ${token}.` };
  const usesKeychain = process.platform === "darwin" && !/^(1|true|yes)$/i.test(env.AGY_ACP_FORCE_FILE_STORAGE ?? "");
  return usesKeychain
    ? { state: "unknown", detail: `${authType}: the token, if there is one, is in the macOS Keychain.` }
    : signedOut(`${authType} is selected, but there is no token in ${token}.`, AGY_SIGN_IN);
}

function missingProject({ file, project, location }: AgySettings): SignIn | undefined {
  if (project && location) return undefined;
  const missing = [!project && "gcp.project", !location && "gcp.location"].filter(Boolean).join(" and ");
  return signedOut(
    `${file} selects oauth-business, but lacks ${missing}.`,
    `Add "gcp": {"project": "<id>", "location": "<region>"} to that file; this method does not read them from the environment.`,
  );
}

function agentPlatform({ file, project, location }: AgySettings, env: Env): SignIn {
  if (env.GOOGLE_API_KEY?.trim()) return { state: "ready", detail: "agent-platform: GOOGLE_API_KEY is set." };
  const missing = [
    !(env.GOOGLE_CLOUD_PROJECT || project) && "GOOGLE_CLOUD_PROJECT",
    !(env.GOOGLE_CLOUD_LOCATION || location) && "GOOGLE_CLOUD_LOCATION",
  ].filter(Boolean);
  if (missing.length > 0) {
    return signedOut(
      `${file} selects agent-platform, but there is no GOOGLE_API_KEY, and no ${missing.join(" or ")}.`,
      `Set GOOGLE_API_KEY, or set ${missing.join(" and ")} and run \`gcloud auth application-default login\`.`,
    );
  }
  // They may come from a metadata server, which leaves nothing on the disk.
  return {
    state: "unknown",
    detail: "agent-platform: a project and a location are set; Application Default Credentials are not checked.",
    hint: "If a run is refused, run `gcloud auth application-default login`.",
  };
}

function signedOut(detail: string, hint: string): SignIn {
  return { state: "signed_out", detail, hint };
}
