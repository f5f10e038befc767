import { createRequire } from "node:module";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };

/** The name and version that we report to agents, hosts and people. */
export const IDENTITY: { name: string; version: string } = { name: manifest.name, version: manifest.version };

/** The path of a file that ships in this package, given from its root. */
export function packageFile(...segments: string[]): string {
  return join(createRequire(import.meta.url).resolve("acp-subagents/package.json"), "..", ...segments);
}
