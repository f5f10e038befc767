import type { ResolvedAdapter, Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { checkAuthType } from "../../adapters/agy/preflight.js";
import { type AgySettings, readAgySettings } from "../../adapters/agy/settings.js";
import type { Login, LoginOptions } from "../login.js";
import { AUTH_METHODS, type AuthMethod, METHODS_HINT, PERSONAL_TERMS } from "./methods.js";
import { SettingsFile } from "./settings-file.js";
import type { Changes } from "./settings-text.js";

/** Selects a method only once it has what it needs, and a different one than before only when asked to. */
export async function signInToAntigravity(
  resolved: ResolvedAdapter,
  site: Site,
  options: LoginOptions,
): Promise<Login> {
  const { env } = site;
  const found = await readAgySettings(site);
  const method = options.method ?? methodToKeep(found);
  const { project = found.project, location = found.location } = options;
  const wanted = { ...found, authType: method, project, location };
  if ((options.project || options.location) && (method === "gemini-api-key" || method === "oauth-personal")) {
    const hint = "Add --method agent-platform or --method oauth-business.";
    throw new SubagentError("invalid_request", `${method} has no use for a project or a location.`, hint);
  }

  const gcp: Changes = {
    gcp: { ...(project !== found.project && { project }), ...(location !== found.location && { location }) },
  };
  const changes: Changes = { ...gcp, auth: { type: method } };
  const file = new SettingsFile(found.file);
  if (method === "oauth-personal" || method === "oauth-business") {
    if (method === "oauth-business" && !(project && location)) throw lacking(method, "a project and a location");
    const { onLink, signal } = options;
    if (!onLink)
      throw new SubagentError("invalid_request", `${method} needs a browser.`, "Pass `onLink` to show its link.");
    const { signInWithBrowser } = await import("./browser-flow.js");
    await file.around(gcp, changes, () => signInWithBrowser(resolved, method, { env: options.env, onLink, signal }));
  } else if (checkAuthType(wanted, env).state === "signed_out") {
    throw lacking(
      method,
      method === "gemini-api-key" ? "GEMINI_API_KEY" : "GOOGLE_API_KEY, or a project and a location",
    );
  } else file.update(changes);

  // After a browser sign-in the server has vouched for a token that the disk may not show.
  const signIn = checkAuthType(wanted, env);
  return {
    agent: resolved.adapter.name,
    ...(method.startsWith("oauth") ? { state: "ready", detail: `${method}: Google accepted the sign-in.` } : signIn),
    method,
    settingsFile: found.file,
    changed: method !== found.authType || project !== found.project || location !== found.location,
    ...(method === "oauth-personal" && { terms: PERSONAL_TERMS }),
  };
}

function methodToKeep({ authType = "gemini-api-key", file }: AgySettings): AuthMethod {
  const method = AUTH_METHODS.find((known) => known === authType);
  if (method) return method;
  const message = `${file} selects "${oneLine(authType, 60)}", which this version does not know, so it was left alone.`;
  throw new SubagentError("auth_required", message, `To switch, add --method with one of ${AUTH_METHODS.join(", ")}.`);
}

function lacking(method: AuthMethod, what: string): SubagentError {
  const hint =
    method === "gemini-api-key"
      ? METHODS_HINT
      : `Run \`subagent login agy --method ${method} --project <id> --location <region>\`.`;
  return new SubagentError("auth_required", `Signing in with ${method} needs ${what}.`, hint);
}
