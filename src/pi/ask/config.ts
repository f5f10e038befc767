import { join } from "node:path";
import { agentDir, readConfig, updateConfig } from "../host/config-file.js";
import { THINKING_LEVELS } from "./tool.js";

/** The only keys that are read, so no file can grant anything. */
export type Key = "defaultModel" | "defaultThinking";

export const DEFAULT_MODEL = "flash";
const NAME = "ask-antigravity.json";
const userFile = (): string => join(agentDir(), NAME);

/** A key's value and the file that it comes from; the project's wins. Throws if either cannot be used. */
export function readDefault(project: string, key: Key): { value: string; file: string } | undefined {
  const file = fileWith(project, key);
  if (!file) return undefined;
  return { value: checked(key, readConfig(file)[key], ` in ${file}`), file };
}

/** Writes to the file in which the key takes effect, and returns that. */
export function saveDefault(project: string, key: Key, value: string): string {
  const file = fileWith(project, key) ?? userFile();
  updateConfig(file, { [key]: checked(key, value) });
  return file;
}

function fileWith(project: string, key: Key): string | undefined {
  return [join(project, ".pi", NAME), userFile()].find((file) => (readConfig(file)[key] ?? "") !== "");
}

function checked(key: Key, value: unknown, where = ""): string {
  const text = typeof value === "string" ? value.trim() : "";
  if (key === "defaultModel" && text) return text;
  if (key === "defaultThinking" && THINKING_LEVELS.includes(text.toLowerCase())) return text.toLowerCase();
  const wanted = key === "defaultModel" ? "a model's alias or id" : `one of ${THINKING_LEVELS.join(", ")}`;
  throw new Error(`${key}${where} must be ${wanted}, not ${JSON.stringify(value)}.`);
}
