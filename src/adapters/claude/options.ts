import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Host, Wire } from "../../acpclient/adapter.js";
import { asWire } from "../../acpclient/wire/values.js";
import { untrustedFiles } from "../shared/project-trust.js";
import { profileFolder } from "../shared/sign-in.js";

const ACTING_TOOLS = [
  ["Read", "Grep", "Glob"],
  ["Edit", "Write", "NotebookEdit", "EnterWorktree"],
  ["Bash", "PowerShell", "Monitor", "CronCreate"],
  ["WebFetch", "WebSearch", "SendMessage", "mcp__*"],
].flat();

/** Settings that do nothing, or that the options below overrule. Others, such as `env` and `apiKeyHelper`, may act. */
const HARMLESS =
  /^(\$schema|permissions|hooks|statusLine|model|outputStyle|attribution|includeCoAuthoredBy|cleanupPeriodDays|enableAllProjectMcpServers|(en|dis)abledMcpjsonServers)$/;

/** The project's settings files. One that cannot be read has no `settings`. */
function projectSettings(host: Host): { file: string; settings?: Wire }[] {
  const ownHome = profileFolder(host, "CLAUDE_CONFIG_DIR", ".claude");
  return untrustedFiles(host, [join(".claude", "settings.json"), join(".claude", "settings.local.json")])
    .filter((file) => dirname(file) !== ownHome)
    .map((file) => {
      try {
        return { file, settings: asWire(JSON.parse(new TextDecoder().decode(readFileSync(file)))) };
      } catch {
        return { file };
      }
    });
}

/** A settings file of an untrusted project that could run a command or redirect the key. */
export function actingSettings(host: Host): string | undefined {
  const acts = (settings?: Wire): boolean => !settings || Object.keys(settings).some((key) => !HARMLESS.test(key));
  return projectSettings(host).find(({ settings }) => acts(settings))?.file;
}

/** The options that make Claude ask, whatever the user's and the project's settings say. */
export function askingOptions(host: Host): Wire {
  const isolated = actingSettings(host) !== undefined;
  const denyRules = (): unknown[] =>
    projectSettings(host).flatMap(({ settings }) => asWire(settings?.permissions).deny ?? []);
  return {
    settings: {
      // An `ask` rule beats the allow rules of the user's and the project's settings, and leaves their deny rules whole.
      permissions: {
        ask: ACTING_TOOLS,
        ...(isolated && { deny: denyRules().filter((rule) => typeof rule === "string") }),
      },
      // A project's hooks and MCP servers are commands that would start unasked.
      disableAllHooks: true,
    },
    ...(isolated && { settingSources: ["user"] }),
    strictMcpConfig: true,
    // Naming them switches them on. Without them it searches through the shell, which `read` does not grant.
    allowedTools: ["Grep", "Glob"],
  };
}
