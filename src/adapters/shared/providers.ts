// For agents that run on any model service. Such an agent gets the key of the service that its user has set it up
// for, and no other.
import type { SignInNeeds } from "../../acpclient/adapter.js";
import type { Env } from "../../acpclient/request.js";
import { cloudSignIn } from "./clouds.js";

/** The services that an agent is set up for, and the text of the user's settings. */
export interface Providers {
  names: (string | undefined)[];
  settings: string;
}

const HOSTS = Object.entries({
  "api.anthropic.com": /^anthropic$/,
  "api.openai.com": /^openai$/,
  "openrouter.ai": /^openrouter$/,
  "*.googleapis.com": /^(google|gemini)$|vertex/,
  "*.amazonaws.com": /bedrock/,
});
const CLOUDS = [
  ["aws", /bedrock/],
  ["google", /vertex/],
] as const;

export function providerNeeds({ names, settings }: Providers, env: Env): SignInNeeds {
  const prefixes = names.flatMap((name) => (name ? `${name.toUpperCase().replace(/\W/g, "_")}_` : []));
  const named = new Set(settings.match(/\w+/g));
  const keys = Object.keys(env).filter(
    (name) => /API_?KEY/.test(name) && (named.has(name) || prefixes.some((prefix) => name.startsWith(prefix))),
  );
  const [cloud] = CLOUDS.find(([, service]) => names.some((name) => service.test(name ?? ""))) ?? [];
  const { variables = [], files } = cloud ? cloudSignIn(cloud, env) : {};
  return { variables: [...keys, ...variables], files };
}

export function providerHosts({ names, settings }: Providers, env: Env): string[] {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const addresses = [settings, ...variables].join("\n").matchAll(/(?:base_?url|[a-z]_host)\W+(https?:\/\/[^\s"']+)/gi);
  return [
    ...HOSTS.flatMap(([host, service]) => (names.some((name) => service.test(name ?? "")) ? host : [])),
    ...Array.from(addresses, ([, address]) => address as string),
  ];
}
