// What Antigravity's server and its CLI have in common.
import { keysOf } from "../shared/keys.js";

/** Gemini CLI takes the same keys. */
export const GOOGLE_KEYS: RegExp = keysOf(
  "GEMINI|ANTIGRAVITY|AGY",
  "GOOGLE_(?:\\w+_)?API_KEY",
  "GOOGLE_CLOUD_ACCESS_TOKEN",
);

export const PROJECT_FOLDERS: readonly string[] = [".agents", ".agent", "_agents", "_agent"];

export const PROTECTED_PATHS: readonly string[] = [...PROJECT_FOLDERS, ".antigravity", ".gemini"];
