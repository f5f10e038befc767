import { chmodSync, existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SubagentError } from "../acpclient/errors.js";
import type { Env } from "../acpclient/request.js";
import { type InstallRecord, RECORD_FILE } from "../adapters/shared/installed.js";
import { BAD_ARCHIVE_HINT } from "./archive/members.js";
import type { Transfer } from "./download/download.js";
import { readContents, writeContents } from "./folder/contents.js";
import { publish, STAGED } from "./folder/publish.js";
import { type Release, sourceOf } from "./registry/release.js";
import type { InstallProgress } from "./types.js";

/** What to install, and where. */
export interface Job {
  name: string;
  id: string;
  release: Release;
  folder: string;
  /** The folder is this agent's default one. */
  dedicated: boolean;
  env: Env;
  transfer: Transfer;
  report(progress: InstallProgress): void;
}

/** Puts the release together in `staging`, then swaps it for whatever was installed. */
export async function replace(job: Job, staging: string): Promise<InstallRecord> {
  const { id, release, folder } = job;
  const { version, args, env } = release;
  const [root, source] = [join(staging, STAGED), sourceOf(release)];
  job.report({ type: "start", version, source });
  const record: InstallRecord = { format: 1, id, version, source, ...(await stage(job, staging)), args, env };
  if (!statSync(join(root, record.program), { throwIfNoEntry: false })?.isFile()) {
    throw new SubagentError("install_failed", `${source} does not hold ${record.program}.`, BAD_ARCHIVE_HINT);
  }
  const staged = writeContents(root);
  // Antigravity's server starts the other file of its archive.
  const programs = job.name === "agy" ? [...staged.keys()] : [];
  for (const program of [record.program, ...programs.filter((path) => staged.get(path) !== null)]) {
    chmodSync(join(root, program), 0o755);
  }
  writeFileSync(join(root, RECORD_FILE), `${JSON.stringify(record, null, 2)}\n`);

  // The same program in the agent's own folder is an earlier install, though made by hand or by another tool.
  const adopted = job.dedicated && existsSync(join(folder, record.program)) ? staged : undefined;
  job.transfer.signal.throwIfAborted();
  publish(staging, (readContents(folder) ?? adopted)?.keys() ?? [], record.program);
  return record;
}

async function stage(
  { release, env, transfer, report }: Job,
  staging: string,
): Promise<Pick<InstallRecord, "program" | "node" | "sha256" | "verified">> {
  if (release.kind === "binary") {
    const sha256 = await (await import("./archive/stage.js")).stageArchive(release, staging, transfer, report);
    return { program: release.program, sha256, verified: release.sha256 ? "checksum" : "no" };
  }
  const stagePackage =
    release.kind === "npx"
      ? (await import("./packages/npm.js")).stageNpmPackage
      : (await import("./packages/uv.js")).stageUvPackage;
  const workplace = { cwd: join(staging, STAGED), env, signal: transfer.signal };
  return { ...(await stagePackage(release, workplace)), verified: "package_manager" };
}
