import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { settingsText } from "./sign-in.js";

/** Parses a user's settings, of which an adapter makes a copy. A missing file is parsed as empty text. */
export function parseSettings<T>(file: string, parse: (text: string) => T): T {
  try {
    return parse(settingsText(file));
  } catch (cause) {
    // A parser may quote the lines around the fault, keys and all.
    const message = `Cannot read ${file}: ${oneLine(messageOf(cause).split("\n")[0] as string)}`;
    throw new SubagentError("invalid_request", message, "Mend or remove that file.");
  }
}

/** Writes settings that are ours, for an agent that takes them only from a file. Agents that start at once see it whole. */
export function writeOwnSettings(file: string, text: string): string {
  if (settingsText(file) === text) return file;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomUUID()}.tmp`;
  writeFileSync(draft, text, { mode: 0o600, flag: "wx" });
  renameSync(draft, file);
  return file;
}
