import { statSync } from "node:fs";
import type { Site } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import { oneLine } from "../../acpclient/text.js";
import { keysOf } from "../shared/keys.js";
import { compareVersions } from "../shared/model-name.js";
import { probe } from "./probe.js";

const FIRST_WITH_STDIN_SESSION = [1, 1, 15];
const DEADLINE_MS = 20_000;
/** The program is not yet known to be agy, and needs no key to tell its version. */
const ANY_KEY = keysOf("\\w+", "\\w+_TOKEN_\\w+");

const known = new Map<string, { stamp: string; version: number[] }>();

/** Throws if this agy is too old even for the bridge. */
export async function usableVersion(command: string[], site: Site, signal: AbortSignal): Promise<number[]> {
  const version = await versionOf(command, site, signal);
  if (compareVersions(version, FIRST_WITH_STDIN_SESSION) >= 0) return version;
  const message = `agy ${version.join(".")} is too old: ${FIRST_WITH_STDIN_SESSION.join(".")} or later is needed.`;
  throw new SubagentError("not_installed", message, "Run `agy update`.");
}

/** agy updates itself, so an answer is kept only for as long as the program's file stays the same. */
async function versionOf(command: string[], site: Site, signal: AbortSignal): Promise<number[]> {
  const key = command.join("\0");
  const { ino, size, ctimeMs } = statSync(command[0] as string);
  const stamp = `${ino} ${size} ${ctimeMs}`;
  const earlier = known.get(key);
  if (earlier?.stamp === stamp) return earlier.version;

  const env = Object.fromEntries(Object.entries(site.env).filter(([name]) => !ANY_KEY.test(name)));
  const { code, stdout, stderr } = await probe([...command, "--version"], { ...site, env }, DEADLINE_MS, signal);
  // The bare number stands alone. The editor's launcher, also called agy, adds a commit and a processor.
  const version = /^(?:agy )?v?(\d+)\.(\d+)\.(\d+)\S*$/m.exec(stdout.replaceAll("\r", ""))?.slice(1).map(Number);
  if (code !== 0 || !version || /^[0-9a-f]{40}\s/m.test(stdout)) {
    throw new SubagentError(
      "not_installed",
      `${command[0]} is not a working Antigravity CLI. Asked for its version, it said: ${oneLine(`${stdout} ${stderr}`) || "nothing"}`,
      "Set AGY_BIN to the CLI's program, or install it from https://antigravity.google/docs/cli.",
    );
  }
  known.set(key, { stamp, version });
  return version;
}
