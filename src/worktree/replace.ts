import {
  chmodSync,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../acpclient/errors.js";
import { worktreeError } from "./git.js";
import { ABSENT, type Change, randomId } from "./staging.js";

interface Folders {
  /** The caller's. */
  top: string;
  /** Holds the new files. */
  fresh: string;
  /** Takes the old ones. */
  kept: string;
}

/** Makes all the changes or none. It is synchronous, so that no signal handler runs in between. */
export function replaceFiles(changes: Change[], { top, fresh, kept }: Folders): void {
  const undo: (() => void)[] = [];
  // A folder can take the place of a file only when that has gone, and the other way round.
  const goesFirst = ({ after }: Change): number => (after.mode === ABSENT ? 0 : 1);
  try {
    for (const { path, before, after } of changes.toSorted((first, second) => goesFirst(first) - goesFirst(second))) {
      const [file = "", old = ""] = [top, kept].map((folder) => join(folder, path));
      const stats = lstatSync(file, { throwIfNoEntry: false });
      if (stats?.isDirectory()) rmSync(file, { recursive: true });
      else if (stats) put(file, old);
      if (after.mode === ABSENT) remove(file, top);
      else put(join(fresh, path), file, stats?.isFile() ? modeAfter(stats.mode, before.mode, after.mode) : undefined);
      undo.unshift(() => (stats && !stats.isDirectory() ? put(old, file) : remove(file, top)));
    }
  } catch (error) {
    for (const step of undo) step();
    throw worktreeError(`Nothing was applied: ${messageOf(error)}`, "Mend that, and apply it again.");
  }
}

/** A file keeps its permissions, except that it may become a program or stop being one. */
function modeAfter(mode: number, before: string, after: string): number {
  if (before === after) return mode;
  return after === "100755" ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}

function put(source: string, target: string, mode?: number): void {
  const temporary = join(dirname(target), `.acp-${randomId()}`);
  mkdirSync(dirname(target), { recursive: true });
  try {
    if (lstatSync(source).isSymbolicLink()) symlinkSync(readlinkSync(source), temporary);
    else {
      copyFileSync(source, temporary);
      if (mode !== undefined) chmodSync(temporary, mode);
    }
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** With the folders that this leaves empty, as git does. */
function remove(file: string, top: string): void {
  rmSync(file, { force: true });
  try {
    for (let folder = dirname(file); folder !== top && folder !== process.cwd(); folder = dirname(folder))
      rmdirSync(folder);
  } catch {
    // It holds more.
  }
}
