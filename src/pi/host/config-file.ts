import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

const VERSION = 1;

/** A path as pi reads it: `~` is the home folder. */
export function resolvePath(base: string, path: string): string {
  return resolve(base, /^~($|[\\/])/.test(path) ? join(homedir(), path.slice(1)) : path);
}

/** Pi's own folder. Its `--agent-dir` flag sets the variable too. */
export function agentDir(): string {
  return resolvePath(".", process.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
}

/** The keys of a JSON file; none if it is missing or blank. Throws a message for the user if it cannot be used. */
export function readConfig(file: string): Record<string, unknown> {
  if (!existsSync(file)) return {};
  try {
    const config = JSON.parse(new TextDecoder().decode(readFileSync(file)).trim() || "{}");
    if (config?.constructor !== Object) throw new Error("it does not hold a JSON object");
    if ((config.version ?? VERSION) !== VERSION) throw new Error(`its "version" is not ${VERSION}`);
    return config;
  } catch (cause) {
    throw new Error(`Cannot use ${file}: ${(cause as Error).message}. Mend or delete it.`, { cause });
  }
}

/** Sets some keys and keeps the rest. A file that cannot be read is left as it is, and a link stays a link. */
export function updateConfig(file: string, changes: Record<string, string>): void {
  const config = { version: VERSION, ...readConfig(file), ...changes };
  const existing = statSync(file, { throwIfNoEntry: false });
  const target = existing ? realpathSync(file) : file;
  const draft = `${target}.${process.pid}.tmp`;
  mkdirSync(dirname(target), { recursive: true });
  writeFileSync(draft, `${JSON.stringify(config, null, 2)}\n`, { mode: existing?.mode });
  renameSync(draft, target);
}
