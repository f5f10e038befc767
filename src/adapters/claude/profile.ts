import { join } from "node:path";
import type { SignInNeeds, Site } from "../../acpclient/adapter.js";
import type { Env } from "../../acpclient/request.js";
import { asWire } from "../../acpclient/wire/values.js";
import { cloudSignIn } from "../shared/clouds.js";
import { profileFolder, settingsText } from "../shared/sign-in.js";

const PROVIDERS = [
  { variable: "CLAUDE_CODE_USE_BEDROCK", cloud: "aws", hosts: ["*.amazonaws.com"] },
  { variable: "CLAUDE_CODE_USE_VERTEX", cloud: "google", hosts: ["*.googleapis.com"] },
  { variable: "CLAUDE_CODE_USE_FOUNDRY", cloud: "azure", hosts: ["*.azure.com", "login.microsoftonline.com"] },
] as const;

export function claudeProfile(site: Site): string {
  return profileFolder(site, "CLAUDE_CONFIG_DIR", ".claude");
}

/** The user's settings may set variables too. */
function envOf(site: Site): Env {
  try {
    const { env } = asWire(JSON.parse(settingsText(join(claudeProfile(site), "settings.json"))));
    return { ...site.env, ...(asWire(env) as Env) };
  } catch {
    return site.env;
  }
}

const providerOf = (env: Env): (typeof PROVIDERS)[number] | undefined =>
  PROVIDERS.find(({ variable }) => /^(1|true)$/i.test(env[variable] ?? ""));

export function signInNeeds(site: Site): SignInNeeds {
  const env = envOf(site);
  const provider = providerOf(env);
  return provider ? cloudSignIn(provider.cloud, env) : {};
}

export function hosts(site: Site): (string | undefined)[] {
  const env = envOf(site);
  const named = Object.keys(env).filter((name) => /^ANTHROPIC_(\w+_)?BASE_URL$/.test(name));
  return [
    ...(providerOf(env)?.hosts ?? ["*.anthropic.com", "claude.ai", "*.claude.com"]),
    ...named.map((name) => env[name]),
  ];
}
