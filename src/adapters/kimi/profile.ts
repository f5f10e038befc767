// Kimi Code takes permission rules only from the config.toml in its profile. So it gets a profile inside the user's,
// with a copy of that file and links to all else.
import { linkSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Site } from "../../acpclient/adapter.js";
import { entriesOf, entryAt } from "../../acpclient/paths.js";
import { asWire, asWires } from "../../acpclient/wire/values.js";
import { parseSettings, writeOwnSettings } from "../shared/own-settings.js";
import { profileFolder } from "../shared/sign-in.js";

const NAME = "acp-subagents";
/** Its indexes name sessions by their whole path, so each profile keeps its own. Trust comes from the caller alone. */
const UNSHARED = /^(acp-subagents|config\.toml.*|session_index\.jsonl|database|projects\.json|\w+-trust|\..*)$/;
/** Its subagents report no tool calls, and the others' work goes on after the turn or waits for a person. */
const TOOLS_LEFT_OUT = ["Agent", "AgentSwarm", "CronCreate", "CronDelete", "CronList", "CreateGoal", "ExitPlanMode"];

export function kimiProfile(site: Site): string {
  const named = profileFolder(site, "KIMI_CODE_HOME", ".kimi-code");
  return basename(named) === NAME ? dirname(named) : named;
}

export function askingProfile(site: Site): string {
  return join(kimiProfile(site), NAME);
}

/** Brings that profile up to date, and returns it. */
export async function furnish(site: Site): Promise<string> {
  const [theirs, ours] = [kimiProfile(site), askingProfile(site)];
  const { parse, stringify } = await import("smol-toml");
  const config = parseSettings(join(theirs, "config.toml"), parse);
  const [permission, tools] = [asWire(config.permission), asWire(config.tools)];
  // An `ask` rule beats the user's allow rules, and leaves their deny rules whole. A question is a request by itself.
  const rules = [...asWires(permission.rules), { decision: "ask", pattern: "!AskUserQuestion" }];
  const disabled = [tools.disabled ?? [], TOOLS_LEFT_OUT].flat();
  const copy = { ...config, permission: { ...permission, rules }, tools: { ...tools, disabled } };
  writeOwnSettings(join(ours, "config.toml"), stringify(copy));

  for (const name of ["sessions", "locks"]) mkdirSync(join(theirs, name), { recursive: true, mode: 0o700 });
  for (const { name } of entriesOf(theirs)) {
    if (!UNSHARED.test(name)) link(join(theirs, name), join(ours, name));
  }
  return ours;
}

function link(target: string, path: string): void {
  if (entryAt(path)?.isSymbolicLink() && resolve(readlinkSync(path)) === target) return;
  if (entryAt(path)) rmSync(path, { recursive: true, force: true });
  try {
    // Windows lets anyone make a junction or a hard link, but no other link.
    if (process.platform === "win32" && entryAt(target)?.isFile()) linkSync(target, path);
    else symlinkSync(target, path, "junction");
  } catch (error) {
    // Another run has just made it.
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
}
