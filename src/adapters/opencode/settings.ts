import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Launch, Site, Wire } from "../../acpclient/adapter.js";
import { entriesOf, inHome } from "../../acpclient/paths.js";
import type { Env } from "../../acpclient/request.js";
import { asWire, isWire } from "../../acpclient/wire/values.js";
import { withEnv } from "../shared/locate.js";
import { untrustedFiles, withInstructions, withoutSettings } from "../shared/project-trust.js";
import type { Providers } from "../shared/providers.js";
import { settingsText } from "../shared/sign-in.js";

export const PROJECT_SETTINGS: readonly string[] = [".opencode", "opencode.json", "opencode.jsonc"];

/** What needs no request. A path outside the project is asked about by itself. */
const UNASKED: Wire = {
  read: { "*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow" },
  ...Object.fromEntries(["glob", "grep", "list", "todowrite", "skill"].map((name) => [name, "allow"])),
};
/** These ask in ways that never reach the client, and so hang: a subagent's requests among them. */
const LEFT_OUT: Wire = { task: "deny", question: "deny", plan_enter: "deny", plan_exit: "deny" };

function userSettings(env: Env): string[] {
  const files = ["config.json", "opencode.json", "opencode.jsonc"].map((name) =>
    inHome(env, `.config/opencode/${name}`),
  );
  return [...files, env.OPENCODE_CONFIG ?? ""].map(settingsText).concat(env.OPENCODE_CONFIG_CONTENT ?? "");
}

export function providersOf(env: Env): Providers {
  const settings = userSettings(env).join("\n");
  const models = settings.matchAll(/"(?:small_)?model"\s*:\s*"([\w-]+)\//g);
  return { names: Array.from(models, ([, provider]) => provider), settings };
}

export function withTrust(launch: Launch, site: Site): Launch {
  const loaded = site.trust ? untrustedFiles({ ...site, trust: false }, [".opencode"]) : [];
  for (const folder of [...loaded, inHome(site.env, ".opencode")]) addIgnoreFile(folder);
  const files = untrustedFiles(site, PROJECT_SETTINGS);
  if (files.length === 0) return launch;
  const without = withoutSettings(withEnv(launch, { OPENCODE_DISABLE_PROJECT_CONFIG: "1" }), files);
  const hasOwn = untrustedFiles(site, ["AGENTS.md"]).length > 0;
  return withInstructions({ ...without, hooks: plugins(site) }, site, [hasOwn ? "AGENTS.md" : "CLAUDE.md"]);
}

/** It imports these even when it is told to leave the project's settings out. */
function plugins(site: Site): string[] {
  const files = ["opencode.json", "opencode.jsonc"].flatMap((name) => [name, `.opencode/${name}`]);
  return [
    ...untrustedFiles(site, files).filter((file) => /"plugins?"|\\u/.test(settingsText(file))),
    ...untrustedFiles(site, [".opencode/plugin", ".opencode/plugins"]).filter((folder) => entriesOf(folder).length > 0),
  ];
}

/** It writes this into each folder of settings, and does not start if it cannot, as in a sandbox. */
function addIgnoreFile(folder: string): void {
  const names = [".gitignore", "bun.lock", "node_modules", "package-lock.json", "package.json"];
  try {
    writeFileSync(join(folder, ".gitignore"), names.join("\n"), { flag: "wx" });
  } catch {
    // The file is there already, or the folder is not.
  }
}

/** The last rule that fits a call decides, and those of the agent `build` come after all others. */
export async function withAsking(launch: Launch, site: Site): Promise<Launch> {
  const { parse } = await import("jsonc-parser");
  const { env } = site;
  const ofProject = site.trust ? untrustedFiles({ ...site, trust: false }, PROJECT_SETTINGS.slice(1)).reverse() : [];
  const all = [...userSettings(env), ...ofProject.map(settingsText)].map((text) => asWire(parse(text)));
  const stated = all.flatMap(({ tools, permission, agent }) => [
    Object.fromEntries(Object.entries(asWire(tools)).filter(([, isOn]) => !isOn)),
    permission,
    asWire(asWire(agent).build).permission,
  ]);
  const permission = {
    "**": "ask",
    ...UNASKED,
    ...denials([...stated, parse(env.OPENCODE_PERMISSION ?? ""), LEFT_OUT]),
  };
  const own = asWire(parse(env.OPENCODE_CONFIG_CONTENT ?? ""));
  const agent = { ...asWire(own.agent), build: { ...asWire(asWire(own.agent).build), permission } };
  return withEnv(launch, { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...own, agent }) });
}

/** What these rules deny. An exception to a denial becomes a request. */
function denials(ruleSets: unknown[]): Wire {
  const rules = ruleSets
    .flatMap((set) => Object.entries(typeof set === "string" ? { "*": set } : asWire(set)))
    .flatMap(([tool, rule]) =>
      Object.entries(isWire(rule) ? rule : { "*": rule }).map(([pattern, action]) => ({ tool, pattern, action })),
    );
  const kept: Record<string, Wire> = {};
  for (const { tool, pattern, action } of rules) {
    const isDenied = action === "deny" || action === false;
    // A closing ` *` also matches nothing. It makes the name a new one, which comes last when settings are merged.
    const name = `${tool.replace(/^(write|patch)$/, "edit")} *`;
    if (!isDenied && !kept[name] && !kept["* *"]) continue;
    kept[name] = { ...kept[name], [pattern]: isDenied ? "deny" : "ask" };
  }
  return kept;
}
