import { createReadStream } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { text } from "node:stream/consumers";
import { SubagentError } from "../../acpclient/errors.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import type { InstallRecord } from "../../adapters/shared/installed.js";
import { innerPath } from "../archive/place.js";
import type { PackageRelease } from "../registry/release.js";
import { runManager, type Workplace } from "./manager.js";

/** A folder of its own, so that it never meets a package.json or node_modules of the user's. */
const PREFIX = "npm";

/** Installs the exact version and finds the program that npx would have run. */
export async function stageNpmPackage(
  { name, exactVersion }: PackageRelease,
  workplace: Workplace,
): Promise<Pick<InstallRecord, "program" | "node">> {
  const prefix = join(workplace.cwd, PREFIX);
  await mkdir(prefix);
  const manifest = { name: "installed-agent", private: true, dependencies: { [name]: exactVersion } };
  await writeFile(join(prefix, "package.json"), JSON.stringify(manifest));
  // Platform builds come as optional dependencies. The rest overrides what a surrounding npm run passes down.
  const flags = ["--include=optional", "--global=false", "--no-audit", "--no-fund", "--no-update-notifier"];
  await runManager(["npm", "install", "--prefix", prefix, "--loglevel=error", ...flags], { ...workplace, cwd: prefix });

  const folder = posix.join(PREFIX, "node_modules", name);
  const { bin } = JSON.parse(new TextDecoder().decode(await readFile(join(workplace.cwd, folder, "package.json"))));
  const programs = new Set(typeof bin === "string" ? [bin] : Object.values(asWire(bin)));
  const chosen = programs.size === 1 ? [...programs][0] : asWire(bin)[posix.basename(name)];
  const path = innerPath(asString(chosen) ?? "");
  if (!path) {
    const message = `${name} ${exactVersion} does not name one program in its \`bin\`.`;
    throw new SubagentError("install_failed", message, "Install it with npm, and run it as a `custom` agent.");
  }
  const program = posix.join(folder, path);
  const head = await text(createReadStream(join(workplace.cwd, program), { end: 200 }));
  return { program, node: head.startsWith("#!") ? /^#!.*\bnode\b/.test(head) : /\.[cm]?js$/.test(path) };
}
