import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { quoteForSh } from "../acpclient/text.js";

/** Tells a program the path that it was started by, links unresolved, as a native program's `argv[0]` would. */
export const ARGV0 = "SCRIPTED_AGENT_ARGV0";

/** Writes a shell script, or for a `.cmd` path a batch file, that runs `command` with its own arguments added. */
export function writeExecutable(path: string, command: readonly string[]): string {
  const forBatch = (word: string): string => `"${word.replaceAll("%", "%%")}"`;
  const text = path.endsWith(".cmd")
    ? `@set "${ARGV0}=%~f0"\r\n@${command.map(forBatch).join(" ")} %*\r\n`
    : `#!/bin/sh\n${ARGV0}="$0" exec ${command.map(quoteForSh).join(" ")} "$@"\n`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  chmodSync(path, 0o755);
  return path;
}

/** One line that `--command` and the `PI_ACP_<NAME>_CMD` variables split back into `command`. */
export function commandLine(command: readonly string[]): string {
  return command.map((word) => (/[\s']/.test(word) ? `"${word}"` : word)).join(" ");
}
