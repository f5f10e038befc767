import { chmod, readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";

/** Removes a process's private temp folder, whatever was left in it. Never rejects. */
export async function removeScratch(folder: string): Promise<void> {
  const removeAll = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 5 });
  await rmdir(folder)
    .catch(removeAll)
    .catch(() => makeWritable(folder).then(removeAll))
    .catch(() => {});
}

// Some tools leave read-only folders, whose entries cannot be unlinked.
async function makeWritable(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
  }
}
