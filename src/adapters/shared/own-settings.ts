import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { writePrivateFile } from "../../acpclient/private-file.js";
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
  if (settingsText(file) !== text) writePrivateFile(file, text);
  return file;
}
