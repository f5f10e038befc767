import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Launch, Site, Wire } from "../../acpclient/adapter.js";
import { asWire } from "../../acpclient/wire/values.js";
import { untrustedFiles, withInstructions, withoutSettings } from "../shared/project-trust.js";
import { claudeProfile } from "./profile.js";

const ACTING_TOOLS = [
  ["Read", "Grep", "Glob"],
  ["Edit", "Write", "NotebookEdit", "EnterWorktree"],
  ["Bash", "PowerShell", "Monitor", "CronCreate"],
  ["WebFetch", "WebSearch", "SendMessage", "mcp__*"],
].flat();

const TOOLS_LEFT_OUT = [
  // Their work goes on after the turn, when nobody is there to wait for it.
  ["ScheduleWakeup", "CronCreate", "CronDelete", "CronList", "Monitor", "Workflow"],
  // Only a person's approval leads out of plan mode.
  ["EnterPlanMode", "ExitPlanMode"],
  // It shows findings in the client's window, in place of the answer.
  ["ReportFindings"],
].flat();

/** Settings that do nothing, or that the options below overrule. Others, such as `env` and `apiKeyHelper`, may act. */
const HARMLESS =
  /^(\$schema|permissions|hooks|statusLine|model|outputStyle|attribution|includeCoAuthoredBy|cleanupPeriodDays|enableAllProjectMcpServers|(en|dis)abledMcpjsonServers)$/;

/** The project's settings files. One that cannot be read has no `settings`. */
function projectSettings(site: Site): { file: string; settings?: Wire }[] {
  const ownHome = claudeProfile(site);
  return untrustedFiles(site, [join(".claude", "settings.json"), join(".claude", "settings.local.json")])
    .filter((file) => dirname(file) !== ownHome)
    .map((file) => {
      try {
        return { file, settings: asWire(JSON.parse(new TextDecoder().decode(readFileSync(file)))) };
      } catch {
        return { file };
      }
    });
}

/** Whether settings could run a command or redirect the key, in a way that no option overrules. */
function acts({ settings }: { settings?: Wire }): boolean {
  return !settings || Object.keys(settings).some((key) => !HARMLESS.test(key));
}

/** Says what an untrusted project goes without. Claude reads CLAUDE.md only together with the project's settings. */
export function withTrust(launch: Launch, site: Site): Launch {
  const found = projectSettings(site);
  const leftOut = found.filter((one) => acts(one) || one.settings?.hooks).map(({ file }) => file);
  const told = withoutSettings(launch, [...leftOut, ...untrustedFiles(site, [".mcp.json"])]);
  return found.some(acts)
    ? withInstructions(told, site, ["CLAUDE.local.md", join(".claude", "CLAUDE.md"), "CLAUDE.md"])
    : told;
}

/** The options that make Claude ask, whatever the user's and the project's settings say. */
export function askingOptions(site: Site): Wire {
  const isolated = projectSettings(site).some(acts);
  const denyRules = (): unknown[] =>
    projectSettings(site).flatMap(({ settings }) => asWire(settings?.permissions).deny ?? []);
  return {
    settings: {
      // An `ask` rule beats the allow rules of the user's and the project's settings, and leaves their deny rules whole.
      permissions: {
        ask: ACTING_TOOLS,
        ...(isolated && { deny: denyRules().filter((rule) => typeof rule === "string") }),
      },
      // A project's hooks and MCP servers are commands that would start unasked.
      ...(!site.trust && { disableAllHooks: true }),
    },
    ...(isolated && { settingSources: ["user"] }),
    strictMcpConfig: !site.trust,
    disallowedTools: TOOLS_LEFT_OUT,
    // Naming them switches them on. Without them it searches through the shell, which `read` does not grant.
    allowedTools: ["Grep", "Glob"],
  };
}
