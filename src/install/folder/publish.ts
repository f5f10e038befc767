import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import { SubagentError } from "../../acpclient/errors.js";
import { RECORD_FILE } from "../../adapters/shared/installed.js";
import { innerPath } from "../archive/place.js";
import { CONTENTS_FILE } from "./contents.js";

/** The subfolder of a staging folder in which the new install is put together. */
export const STAGED = "new";
const RETIRED = "old";
const JOURNAL = "moves.json";

/** A rename, with both paths relative to the install folder. */
type Move = [from: string, to: string];

/**
 * Swaps the staged files for those in `owned`, by renames alone, and leaves every other file where it is.
 * The record and the program leave first and arrive last, so a mix of two versions is never found. It is
 * synchronous so that no signal handler runs halfway; a journal covers a kill.
 */
export function publish(staging: string, owned: Iterable<string>, program: string): void {
  const rank = (path: string): number => (path === RECORD_FILE ? 2 : Number(`${program}/`.startsWith(`${path}/`)));
  const folder = dirname(staging);
  const leaving = ownedTrees(folder, "", new Set([...owned, RECORD_FILE, CONTENTS_FILE])).trees;
  const arriving = arrivals(staging, "", new Set(leaving));
  const moves = [
    ...leaving.sort((a, b) => rank(b) - rank(a)).map((path, n): Move => [path, `${basename(staging)}/${RETIRED}/${n}`]),
    ...arriving.sort((a, b) => rank(a) - rank(b)).map((path): Move => [`${basename(staging)}/${STAGED}/${path}`, path]),
  ];

  mkdirSync(join(staging, RETIRED));
  writeFileSync(join(staging, `${JOURNAL}.part`), JSON.stringify({ format: 1, moves }));
  renameSync(join(staging, `${JOURNAL}.part`), join(staging, JOURNAL));
  for (const [from, to] of moves) renameSync(join(folder, from), join(folder, to));
  rmSync(join(staging, JOURNAL));
}

/** Undoes a `publish` that did not finish, if there was one. */
export function rollBack(staging: string): void {
  const [folder, journal] = [dirname(staging), join(staging, JOURNAL)];
  if (!statOf(journal)) return;
  const { format, moves } = JSON.parse(readFileSync(journal, "utf8")) as { format: number; moves: Move[] };
  if (format !== 1 || !moves.flat().every(innerPath)) throw new Error(`${journal} is not a journal of this version`);
  for (const [from, to] of moves.reverse()) {
    if (!statOf(join(folder, from)) && statOf(join(folder, to))) renameSync(join(folder, to), join(folder, from));
  }
  rmSync(journal);
}

/** The largest trees under `parent` that hold nothing but owned paths. Links are never followed. */
function ownedTrees(folder: string, parent: string, owned: Set<string>): { trees: string[]; whole: boolean } {
  const found = readdirSync(join(folder, parent), { withFileTypes: true }).map((entry) => {
    const path = posix.join(parent, entry.name);
    if (!owned.has(path)) return { trees: [], whole: false };
    const inner = entry.isDirectory() ? ownedTrees(folder, path, owned) : undefined;
    return inner && !inner.whole ? inner : { trees: [path], whole: true };
  });
  return { trees: found.flatMap(({ trees }) => trees), whole: found.every(({ whole }) => whole) };
}

/** The largest staged trees under `parent` whose place is free. Throws if someone else's file is in the way. */
function arrivals(staging: string, parent: string, leaving: Set<string>): string[] {
  return readdirSync(join(staging, STAGED, parent), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(parent, entry.name);
    const target = join(dirname(staging), path);
    const present = leaving.has(path) ? undefined : statOf(target);
    if (!present) return [path];
    if (present.isDirectory() && entry.isDirectory()) return arrivals(staging, path, leaving);
    const message = `${target} is in the way, and this installer did not put it there.`;
    throw new SubagentError("install_failed", message, "Move it, or choose another folder with --dir.");
  });
}

function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch (error) {
    if (/^ENO(ENT|TDIR)$/.test((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}
