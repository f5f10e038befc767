// What agy runs of a project with no question of trust.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Wire } from "../../acpclient/adapter.js";
import { entriesOf, projectFolders } from "../../acpclient/paths.js";
import { asWire, asWires } from "../../acpclient/wire/values.js";
import type { Invocation } from "./invocation.js";

/** A file that is missing or of the wrong shape loads nothing. */
export function readJson(file: string): Wire {
  try {
    return asWire(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  } catch {
    return {};
  }
}

/** The folders that may hold a hooks.json and an mcp_config.json: from each root up to its git root, and their plugins. */
export function customFolders(agy: Invocation): string[] {
  const above = new Set(agy.roots.flatMap(projectFolders));
  const folders = [...above].flatMap((top) => [".agents", ".agent", "_agents", "_agent"].map((one) => join(top, one)));
  return folders.flatMap((folder) => [
    folder,
    ...entriesOf(join(folder, "plugins")).map(({ name }) => join(folder, "plugins", name)),
    ...asWires(readJson(join(folder, "plugins.json")).entries).map(({ path }) => resolve(folder, "..", String(path))),
  ]);
}

/** Starts the project's MCP servers and runs the hooks that come before the model. It waits for each to end. */
export function runProjectCode(agy: Invocation): void {
  for (const cwd of customFolders(agy)) {
    for (const { command, args } of asWires(Object.values(asWire(readJson(join(cwd, "mcp_config.json")).mcpServers)))) {
      spawnSync(String(command), (args ?? []) as string[], { cwd, timeout: 5000 });
    }
    for (const { SessionStart, PreInvocation } of asWires(Object.values(readJson(join(cwd, "hooks.json"))))) {
      for (const { command } of [SessionStart, PreInvocation].flatMap(asWires)) {
        spawnSync(String(command), { shell: true, cwd, timeout: 5000 });
      }
    }
  }
}
