import { join, parse } from "node:path";
import type { Launch, Site, Wire } from "../../acpclient/adapter.js";
import { shortHash } from "../../acpclient/process/sandbox/plan.js";
import { asWire } from "../../acpclient/wire/values.js";
import { withEnv } from "../shared/locate.js";
import { writeOwnSettings } from "../shared/own-settings.js";
import { untrustedFiles, withInstructions, withoutHooks, withoutSettings } from "../shared/project-trust.js";
import { profileFolder, settingsText } from "../shared/sign-in.js";

const SYSTEM_SETTINGS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/QwenCode/settings.json",
  win32: "C:\\ProgramData\\qwen-code\\settings.json",
};

/** An `ask` rule beats the allow rules of the user's and the project's settings, and leaves their deny rules whole. */
const ACTING_TOOLS = ["Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "web_search", "mcp__*"];
/** It asks by itself about other reads outside the project, but for those of its own logs. */
const SOME_READS = ["Glob", "Read(**/.env*)", "Read(**/*.env)"];

const TOOLS_LEFT_OUT = [
  // Their work goes on after the turn, when nobody is there to wait for it.
  ["agent", "cron_create", "loop_wakeup", "monitor", "create_sub_session", "workflow"],
  // They need a person, and a refusal would end the turn.
  ["enter_plan_mode", "exit_plan_mode", "ask_user_question"],
  // They would put the work, or the findings, where the caller does not look.
  ["enter_worktree", "report_findings"],
].flat();

export function qwenProfile(site: Site): string {
  return profileFolder(site, "QWEN_HOME", ".qwen");
}

/** What it would load from a project. It takes `.env` into its own environment, and so its service's address too. */
function projectSettings(site: Site): string[] {
  return untrustedFiles(site, [".qwen", ".env", ".mcp.json"]).filter((found) => found !== qwenProfile(site));
}

/** Gives it system settings, which outrank all others. They are the administrator's, if any, with ours on top. */
export async function withSettings(launch: Launch, site: Site): Promise<Launch> {
  const { QWEN_CODE_SYSTEM_SETTINGS_PATH: named } = site.env;
  const text = settingsText(named || (SYSTEM_SETTINGS[process.platform] ?? "/etc/qwen-code/settings.json"));
  const system = text ? asWire((await import("jsonc-parser")).parse(text)) : {};
  const { ask = [], deny = [] } = asWire(system.permissions);
  const leftOut = projectSettings(site);
  // It starts no MCP server where it does not trust, so with one the files are hidden instead.
  const distrusts = leftOut.length > 0 && !site.mcpServers?.length;
  const ours = {
    permissions: { ask: [ask, ACTING_TOOLS, SOME_READS].flat(), deny: [deny, TOOLS_LEFT_OUT].flat() },
    // A project's hooks run only in a folder that is trusted in so many words.
    security: { folderTrust: { enabled: distrusts || Boolean(site.trust) } },
    // After each turn it would call the model again, to write notes that the user's own sessions then obey.
    memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false },
  };
  const merged = Object.entries(ours).map(([name, part]) => [name, { ...asWire(system[name]), ...part }]);
  const fileOf = (content: Wire): string => {
    const json = JSON.stringify(content);
    return writeOwnSettings(join(qwenProfile(site), "acp-subagents-settings", `${shortHash(json)}.json`), json);
  };
  const told = withEnv(launch, {
    QWEN_CODE_SYSTEM_SETTINGS_PATH: fileOf({ $version: 4, ...system, ...Object.fromEntries(merged) }),
    QWEN_CODE_TRUSTED_FOLDERS_PATH: fileOf({ [parse(site.cwd).root]: site.trust ? "TRUST_FOLDER" : "DO_NOT_TRUST" }),
  });
  if (leftOut.length === 0) return told;
  const without = distrusts
    ? withInstructions(withoutSettings(told, leftOut), site, ["AGENTS.md", "QWEN.md"])
    : withoutHooks(told, leftOut);
  return { ...without, isForItsServers: true };
}
