import { existsSync, readdirSync } from "node:fs";
import { mkdir, mkdtemp, realpath, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SubagentError } from "../../acpclient/errors.js";
import { removeScratch } from "../../acpclient/process/scratch.js";
import { OWN_PREFIX } from "../../adapters/shared/installed.js";
import { rollBack, STAGED } from "./publish.js";

const STAGING_PREFIX = `${OWN_PREFIX}staging-`;
const POLL_MS = 100;

/** The work folders of installers that are running, or were killed. */
export function stagingFolders(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.startsWith(STAGING_PREFIX)).map((name) => join(folder, name));
}

/**
 * Runs `work` as the only installer of `folder`, in a staging folder inside it and so on the same disk.
 * What it, or a killed installer before it, left unfinished is undone. `stop` is aborted if the lock is lost.
 */
export async function withStaging<T>(
  folder: string,
  { stop, onWait }: { stop: AbortController; onWait: () => void },
  work: (staging: string) => Promise<T>,
): Promise<T> {
  const isNew = !existsSync(folder);
  const release = await takeTurn(folder, stop, onWait);
  try {
    for (const abandoned of stagingFolders(folder)) await discard(abandoned);
    const staging = await mkdtemp(join(folder, STAGING_PREFIX));
    try {
      await mkdir(join(staging, STAGED));
      return await work(staging);
    } finally {
      await discard(staging);
    }
  } finally {
    await release().catch(() => {});
    // Succeeds only if nothing was installed.
    if (isNew) await rmdir(folder).catch(() => {});
  }
}

async function discard(staging: string): Promise<void> {
  rollBack(staging);
  await removeScratch(staging);
}

async function takeTurn(folder: string, stop: AbortController, onWait: () => void): Promise<() => Promise<void>> {
  const { lock } = (await import("proper-lockfile")).default;
  const onCompromised = (): void =>
    stop.abort(new SubagentError("install_failed", `Another installer took over ${folder}.`, "Run the command again."));
  for (let waited = false; ; waited = true) {
    await mkdir(folder, { recursive: true });
    try {
      return await lock(folder, { lockfilePath: join(await realpath(folder), `${OWN_PREFIX}lock`), onCompromised });
    } catch (error) {
      // An installer that fails removes the folder that it made.
      if (!/^(ELOCKED|ENOENT)$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
    if (!waited) onWait();
    await sleep(POLL_MS, undefined, { signal: stop.signal });
  }
}
