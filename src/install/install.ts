import { resolve } from "node:path";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import { oneLine } from "../acpclient/text.js";
import { abortReason, onAbort } from "../acpclient/waiting.js";
import { findBuiltIn } from "../adapters/index.js";
import { type InstallRecord, installFolder, readInstallRecord, recordedCommand } from "../adapters/shared/installed.js";
import { CALLBACK, checkFields, DURATION, ENV, FLAG, SIGNAL, TEXT } from "../request/check-fields.js";
import { checkProcessor } from "./antigravity/requirements.js";
import { isWhole } from "./folder/contents.js";
import { stagingFolders, withStaging } from "./folder/staging.js";
import { DEFAULT_REGISTRY, readEntry } from "./registry/entry.js";
import { chooseRelease, hostPlatform, type Release, SHA256, sourceOf } from "./registry/release.js";
import type { Job } from "./replace.js";
import { type Installed, type InstallOptions, type InstallProgress, PLATFORMS } from "./types.js";

export async function install(agent: string, options: InstallOptions): Promise<Installed> {
  checkFields(options, {
    registry: TEXT,
    dir: TEXT,
    sha256: ["64 hex digits", (value) => typeof value === "string" && SHA256.test(value)],
    requireChecksum: FLAG,
    force: FLAG,
    platform: [`one of ${PLATFORMS.join(", ")}`, (value) => PLATFORMS.some((name) => name === value)],
    stallTimeoutMs: DURATION,
    env: ENV,
    onProgress: CALLBACK,
    signal: SIGNAL,
  });
  const stop = new AbortController();
  const unsubscribe = onAbort(options.signal, () => stop.abort(options.signal?.reason));
  try {
    stop.signal.throwIfAborted();
    const job = await plan(agent, options, stop.signal);
    const current = (): Installed | undefined => (options.force ? undefined : upToDate(job));
    const instant = stagingFolders(job.folder).length === 0 && current();
    if (instant) return instant;
    const onWait = (): void => job.report({ type: "waiting" });
    // The installer that we waited for may have done the work.
    return await withStaging(job.folder, { stop, onWait }, async (staging) => current() ?? upgrade(job, staging));
  } catch (error) {
    throw stop.signal.aborted ? abortReason(stop.signal) : explain(error);
  } finally {
    unsubscribe();
  }
}

async function plan(agent: string, options: InstallOptions, signal: AbortSignal): Promise<Job> {
  const { name, id } = registryNames(agent);
  const { platform, dir, stallTimeoutMs = 30_000 } = options;
  const elsewhere = platform !== undefined && platform !== hostPlatform();
  if (elsewhere && !dir) {
    throw new SubagentError(
      "invalid_request",
      `A build for ${platform} cannot run here.`,
      "Give it a folder with --dir.",
    );
  }
  if (name === "agy" && !elsewhere) checkProcessor();

  const env = { ...process.env, ...options.env };
  const report = (progress: InstallProgress): void => options.onProgress?.(progress);
  const transfer = { signal, stallTimeoutMs, onRetry: (reason: string) => report({ type: "retry", reason }) };
  const entry = await readEntry(options.registry ?? (env.AGY_ACP_AGENT_JSON || DEFAULT_REGISTRY), id, transfer);
  const release = withChecksum(chooseRelease(entry, platform), options);
  const home = resolve(installFolder(name, env, id));
  const folder = dir ? resolve(dir) : home;
  return { name, id, release, folder, dedicated: folder === home, env, transfer, report };
}

/** A built-in agent has a name of its own; any other goes by its id. */
function registryNames(agent: string): { name: string; id: string } {
  const builtIn = findBuiltIn(agent);
  if (builtIn?.registryId) return { name: builtIn.name, id: builtIn.registryId };
  if (!builtIn && agent !== "custom" && typeof agent === "string" && /^[a-z][a-z0-9-]*$/.test(agent)) {
    return { name: agent, id: agent };
  }
  const hint = builtIn ? `See \`subagent doctor ${agent}\`.` : "Give an agent's name or its id there, such as agy.";
  throw new SubagentError("invalid_request", `"${oneLine(String(agent))}" is not in the ACP registry.`, hint);
}

function withChecksum(release: Release, { sha256, requireChecksum }: InstallOptions): Release {
  const source = sourceOf(release);
  if (release.kind !== "binary") {
    if (!sha256 && !requireChecksum) return release;
    const message = `${source} is a package, which has no SHA-256 to verify; its package manager checks it.`;
    throw new SubagentError("invalid_request", message, "Leave out --sha256 and --require-checksum.");
  }
  const expected = sha256?.toLowerCase() ?? release.sha256;
  if (release.sha256 && release.sha256 !== expected) {
    const message = `The registry gives SHA-256 ${release.sha256} for ${source}, but ${expected} was expected.`;
    throw new SubagentError("checksum_mismatch", message, `Check that your digest is for version ${release.version}.`);
  }
  if (!expected && requireChecksum) {
    const message = `The registry gives no SHA-256 for ${source}, and a checksum is required.`;
    throw new SubagentError("install_failed", message, "Pass a digest that you trust with --sha256.");
  }
  return { ...release, sha256: expected };
}

function upToDate(job: Job): Installed | undefined {
  const { release } = job;
  const record = earlierRecord(job);
  if (!record) return undefined;
  const binary = release.kind === "binary" ? release : undefined;
  const wanted = [release.version, sourceOf(release), release.args, release.env];
  const same =
    JSON.stringify(wanted) === JSON.stringify([record.version, record.source, record.args, record.env]) &&
    (!binary || (binary.program === record.program && (binary.sha256 ?? record.sha256) === record.sha256));
  if (!same || !isWhole(job.folder)) return undefined;
  return describe(job, binary?.sha256 ? { ...record, verified: "checksum" } : record, "up_to_date");
}

async function upgrade(job: Job, staging: string): Promise<Installed> {
  const previousVersion = earlierRecord(job)?.version;
  const record = await (await import("./replace.js")).replace(job, staging);
  return { ...describe(job, record, "installed"), ...(previousVersion && { previousVersion }) };
}

/** A damaged record counts as none, as installing is how it is mended. */
function earlierRecord({ folder, id, name, dedicated }: Job): InstallRecord | undefined {
  let record: InstallRecord | undefined;
  try {
    record = readInstallRecord(folder);
  } catch (error) {
    if ((error as SubagentError).code !== "not_installed") throw error;
  }
  // An older program of the same maker may have had the name for its id.
  if (!record || record.id === id || (dedicated && record.id === name)) return record;
  throw new SubagentError(
    "install_failed",
    `${folder} holds ${record.id}.`,
    "Give each agent its own folder with --dir.",
  );
}

function describe({ name, folder }: Job, record: InstallRecord, status: Installed["status"]): Installed {
  const { version, verified, sha256 } = record;
  const command = recordedCommand(folder, record);
  return { status, agent: name, version, dir: folder, command, verified, ...(sha256 && { sha256 }) };
}

function explain(cause: unknown): SubagentError {
  if (cause instanceof SubagentError) return cause;
  const hint = /^(ENOSPC|EDQUOT|EFBIG)$/.test((cause as NodeJS.ErrnoException)?.code ?? "")
    ? "Free some disk space, or choose another folder with --dir."
    : "Check that the folder can be written and is not in use, or choose another with --dir.";
  return new SubagentError("install_failed", `The install failed: ${messageOf(cause)}`, hint, { cause });
}
