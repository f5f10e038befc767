import { join } from "node:path";
import type { Context, Pi } from "../host/api.js";
import { agentDir, readConfig, updateConfig } from "../host/config-file.js";

const SPELLINGS = {
  always: ["always", "on", "force"],
  "gemini-only": ["gemini-only", "gemini", "auto", "default"],
  off: ["off", "never", "disabled"],
};

export type Setting = keyof typeof SPELLINGS;
export const SETTINGS = Object.keys(SPELLINGS) as Setting[];

const ENTRY = "agy-mode";
const file = (): string => join(agentDir(), "agy-mode.json");

export function parseSetting(word: unknown): Setting | undefined {
  return SETTINGS.find((setting) => SPELLINGS[setting].includes(String(word).trim().toLowerCase()));
}

/** The setting in force and where it comes from. A source that cannot be used is passed over, with a problem. */
export function readSetting(pi: Pi, ctx: Context): { setting: Setting; source: string; problems: string[] } {
  const entry = ctx.sessionManager.getBranch().findLast((one) => one.type === "custom" && one.customType === ENTRY);
  const sources: [string, () => unknown][] = [
    ["this session", () => (entry?.data as { mode?: unknown } | undefined)?.mode],
    [file(), () => readConfig(file()).mode],
    ["agyMode in settings.json", () => pi.getSettings().agyMode],
  ];
  const problems: string[] = [];
  for (const [source, read] of sources) {
    try {
      const word = read();
      if (word === undefined) continue;
      const setting = parseSetting(word);
      if (setting) return { setting, source, problems };
      problems.push(`${JSON.stringify(word)} (from ${source}) is not an agy mode. Use ${SETTINGS.join(", ")}.`);
    } catch (error) {
      problems.push((error as Error).message);
    }
  }
  return { setting: "gemini-only", source: "the default", problems };
}

/** The entry holds for this session. The file reaches new sessions, subagents among them. */
export function saveSetting(pi: Pi, mode: Setting): void {
  pi.appendEntry(ENTRY, { version: 1, mode });
  updateConfig(file(), { mode });
}

export function appliesTo(setting: Setting, model: Context["model"]): boolean {
  return setting === "always" || (setting === "gemini-only" && /gemini/i.test(`${model?.id} ${model?.name}`));
}
