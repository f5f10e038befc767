import { writeSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Wire } from "../../acpclient/adapter.js";
import type { Runtime } from "../agent/runtime.js";
import { readJson } from "./project.js";
import type { AgyCliQuirk, AgyCliScript } from "./script.js";

const VALUED = ["print", "output-format", "input-format", "model", "effort", "mode", "add-dir", "conversation"];
const MORE_VALUED = ["print-timeout", "log-file", "agent", "settings"];
const SWITCHES = [
  "version",
  "dangerously-skip-permissions",
  "sandbox",
  "disable-slash-commands",
  "disable-telemetry",
  "process-per-session",
];
const SINCE: Record<string, string> = { "output-format": "1.1.8", "input-format": "1.1.15", settings: "1.4.11" };

export const MODELS: Record<string, string> = {
  "gemini-3.8-flash-high": "Gemini 3.8 Flash (High)",
  "gemini-3.8-flash-medium": "Gemini 3.8 Flash (Medium)",
  "gemini-3.8-flash-low": "Gemini 3.8 Flash (Low)",
  "gemini-3.1-pro-high": "Gemini 3.1 Pro (High)",
  "gemini-3.1-pro-low": "Gemini 3.1 Pro (Low)",
  "claude-sonnet-5-5-medium": "Claude Sonnet 5.5 (Medium)",
  "gpt-oss-120b-medium": "GPT-OSS 120B (Medium)",
};

/** One start of the stand-in: its version, its flags and its workspace. */
export class Invocation {
  readonly script: AgyCliScript;
  readonly version: string;
  readonly subcommand: string | undefined;
  readonly #flags: Record<string, (string | boolean)[] | undefined>;

  constructor(readonly runtime: Runtime) {
    this.script = runtime.script as AgyCliScript;
    this.version = this.script.version ?? "1.3.3";
    const option = (name: string, type: "string" | "boolean") =>
      [name, { type, multiple: true, ...(name === "print" && { short: "p" }) }] as const;
    const options = Object.fromEntries([
      ...[...VALUED, ...MORE_VALUED].map((name) => option(name, "string")),
      ...SWITCHES.map((name) => option(name, "boolean")),
    ]);
    const args = runtime.argv.map((arg) => arg.replace(/^-(?=[a-z]{2})/, "--"));
    const { values, positionals } = parseArgs({ args, options, strict: false });
    this.#flags = values as Record<string, string[]>;
    [this.subcommand] = positionals;
    const unknown = Object.keys(values).find((name) => !(name in options) || !this.since(SINCE[name] ?? "1"));
    if (unknown) quit(2, `flags provided but not defined: -${unknown}`);
  }

  since(version: string): boolean {
    return this.version.localeCompare(version, "en", { numeric: true }) >= 0;
  }

  has(quirk: AgyCliQuirk): boolean {
    return this.script.quirks?.includes(quirk) ?? false;
  }

  flag(name: string): string | undefined {
    return this.#flags[name]?.map(String).at(-1);
  }

  get settings(): Wire {
    const stored = readJson(join(homedir(), ".gemini", "antigravity-cli", "settings.json"));
    return { ...stored, ...JSON.parse(this.flag("settings") ?? "{}") };
  }

  /** Outside `agy acp` a key counts only with its setting. */
  get printsWithKey(): boolean {
    return Boolean(process.env.GEMINI_API_KEY) && this.settings.modelProvider === "gemini";
  }

  get addedFolders(): string[] {
    return (this.#flags["add-dir"] ?? []).map((folder) => resolve(String(folder)));
  }

  /** In alphabetical order. Old builds do not count their own folder. */
  get roots(): string[] {
    return [...new Set([...(this.since("1.3.3") ? [process.cwd()] : []), ...this.addedFolders])].sort();
  }
}

/** Writes all of it before returning, so that nothing is lost at an exit and a slow reader holds the stand-in up. */
export function write(descriptor: 1 | 2, data: string | Uint8Array): void {
  const bytes = Buffer.from(data);
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") process.exit(1);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** With Go's escapes. */
export function printJson(value: unknown): void {
  write(1, `${JSON.stringify(value).replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`)}\n`);
}

export function quit(code: number, message: string): never {
  write(2, `${message}\n`);
  process.exit(code);
}
