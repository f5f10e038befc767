import { lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { OWN_PREFIX } from "../../adapters/shared/installed.js";

export const CONTENTS_FILE = `${OWN_PREFIX}files.json`;

/** What an install put in its folder: each path with a file's size, or `null` for a folder or link. */
export type Contents = ReadonlyMap<string, number | null>;

/** Lists everything under `root` in a file there. It is apart from the record, which every run reads. */
export function writeContents(root: string): Contents {
  const contents = new Map<string, number | null>();
  const visit = (folder: string): void => {
    for (const name of readdirSync(join(root, folder))) {
      const path = posix.join(folder, name);
      const stats = lstatSync(join(root, path));
      contents.set(path, stats.isFile() ? stats.size : null);
      if (stats.isDirectory()) visit(path);
    }
  };
  visit("");
  writeFileSync(join(root, CONTENTS_FILE), JSON.stringify({ format: 1, files: Object.fromEntries(contents) }));
  return contents;
}

/** `undefined` when the list is missing or damaged: then no file is known to be ours. */
export function readContents(folder: string): Contents | undefined {
  try {
    const { format, files } = JSON.parse(readFileSync(join(folder, CONTENTS_FILE), "utf8"));
    return format === 1 ? new Map(Object.entries<number | null>(files)) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether all that was installed is still there, at its size. */
export function isWhole(folder: string): boolean {
  const contents = readContents(folder);
  try {
    return (
      !!contents && [...contents].every(([path, size]) => [null, lstatSync(join(folder, path)).size].includes(size))
    );
  } catch {
    return false;
  }
}
