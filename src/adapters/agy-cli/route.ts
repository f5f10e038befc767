import type { Launch, Site, Wire } from "../../acpclient/adapter.js";
import { programCommand } from "../../acpclient/programs.js";
import { asWire } from "../../acpclient/wire/values.js";
import { compareVersions } from "../shared/model-name.js";
import { withNotice } from "../shared/project-trust.js";
import { settingsText } from "../shared/sign-in.js";
import { extraArgs } from "./extra-args.js";
import { hasKey, keyArgs, settingsFile } from "./sign-in.js";

/** `agy acp` came in 1.5.0, but at first its file tools asked nobody, and it hung at a second approval. */
const FIRST_WITH_SOUND_ACP = [1, 5, 9];
/** Any value but the two that are known to ask. */
const SKIPS_ASKING = /"toolPermission"\s*:(?!\s*"(request-review|strict|)")/i;

/** Turns the command of agy itself into that of `agy acp` where the policy holds there, and else of the bridge. */
export function withRoute(launch: Launch, site: Site, version: number[], wantsBridge = false): Launch {
  if (wantsBridge || compareVersions(version, FIRST_WITH_SOUND_ACP) < 0) return bridged(launch, site, version);
  const file = settingsFile(site.env);
  if (!SKIPS_ASKING.test(settingsText(file))) return native(launch, site);
  const notice = `toolPermission in ${file} would keep \`agy acp\` from asking, so agy runs through the bridge.`;
  return withNotice(bridged(launch, site, version), notice);
}

function native(launch: Launch, { env, mcpServers = [] }: Site): Launch {
  // Only with this flag does it reach a server by URL, and it never says that it can.
  const flags = mcpServers.some((server) => "url" in server) ? ["--process-per-session"] : [];
  return {
    ...launch,
    command: [...launch.command, "acp", ...flags, ...extraArgs(env, "native")],
    authMethod: hasKey(env) ? "gemini-api-key" : undefined,
    isForItsServers: true,
    amendCapabilities: (stated) => ({
      ...withOneRoot(stated),
      mcpCapabilities: { ...asWire(stated.mcpCapabilities), http: true },
    }),
  };
}

function bridged(launch: Launch, { env }: Site, version: number[]): Launch {
  // The bridge reads these for itself. They are checked here so that a bad one starts nothing.
  extraArgs(env, "bridge");
  const command = [...programCommand("bridge"), ...launch.command, ...keyArgs(env, version)];
  return { ...launch, command, amendCapabilities: withOneRoot };
}

/** agy would run a further folder's hooks, and start its commands there if that came first in the alphabet. */
function withOneRoot(stated: Wire): Wire {
  return { ...stated, sessionCapabilities: { ...asWire(stated.sessionCapabilities), additionalDirectories: null } };
}
