// Turns a folder's files into a git tree, through a copy of its index, so that whoever works there is not disturbed.
import { copyFile, rm, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Git } from "./git.js";

/** One path that differs between two trees. A mode is `000000` where the path is absent. */
export interface Change {
  path: string;
  before: { mode: string; id: string };
  after: { mode: string; id: string };
}

export const ABSENT = "000000";
export const SUBMODULE = "160000";
const TRIES = 8;

export const randomId = (): string => Math.random().toString(36).slice(2, 10).padEnd(8, "0");

/** Calls `work` with a git whose index is a copy of the one in `gitFolder`. */
export async function withIndexCopy<T>(
  git: Git,
  gitFolder: string,
  work: (git: Git, copy: string) => Promise<T>,
): Promise<T> {
  const [index, copy] = [join(gitFolder, "index"), join(tmpdir(), `acp-index-${randomId()}`)];
  try {
    const stats = await stat(index).catch(() => undefined);
    if (stats) await copyIndex(index, copy);
    return await work(git.with({ GIT_INDEX_FILE: copy }), copy);
  } finally {
    await Promise.all([copy, `${copy}.lock`].map((file) => rm(file, { force: true })));
  }
}

// Git rereads the files that are as new as the index. A copy with a later time would hide a quick edit of equal size.
export async function copyIndex(from: string, to: string): Promise<void> {
  const { atime, mtimeMs } = await stat(from);
  await copyFile(from, to);
  await utimes(to, atime, Math.floor(mtimeMs / 1000));
}

/** A flag of `ls-files` that leaves out exactly this path. */
export function excluding(path: string): string {
  return `--exclude=/${path.replace(/[\\*?[ ]/g, "\\$&")}`;
}

interface Staging {
  /** Paths to leave out although git may not ignore them. */
  without?: string[];
  /** The id of any object. With it, the files of nested repositories are taken in as plain files. */
  placeholder?: string;
}

/**
 * Stages every file that is not ignored, and returns the nested repositories that were left out. Unlike `git add` it
 * bears with files that come and go, and writes no object for a file that has not changed.
 */
export async function stage(git: Git, { without = [], placeholder }: Staging = {}): Promise<string[]> {
  const flags = ["--exclude-standard", "--exclude=.git~blocked*", ...without.map(excluding)];
  // As bytes, since a name need not be UTF-8.
  const toInput = (names: string[]): Buffer => Buffer.from(names.map((name) => `${name}\0`).join(""), "latin1");
  for (let failures = 0; ;) {
    const listed = (await git.bytes("ls-files", "-z", "-t", "--others", "--modified", ...flags)).toString("latin1");
    const tagged = (tag: string): string[] =>
      listed.split("\0").flatMap((item) => (item[0] === tag ? item.slice(2) : []));
    const nested = tagged("?").filter((name) => name.endsWith("/"));
    if (placeholder && nested.length > 0) {
      // Git walks into a repository once the index has a path inside it. That path names no file, and so goes again.
      const input = toInput(nested.map((folder) => `100644 ${placeholder}\t${folder}${randomId()}`));
      await git.run(["update-index", "--add", "--replace", "-z", "--index-info"], { input });
      continue;
    }
    const added = new Set(tagged("?").filter((name) => !name.endsWith("/")));
    // What lay in a folder whose place a link has taken goes when that is added.
    const files = [...tagged("C").filter((name) => !foldersAbove(name).some((folder) => added.has(folder))), ...added];
    try {
      const command = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
      if (files.length > 0) await git.run(command, { input: toInput(files) });
      return nested.map((name) => Buffer.from(name, "latin1").toString());
    } catch (error) {
      if (++failures === TRIES || !/No such file|short read/i.test(String(error))) throw error;
    }
  }
}

/** The nearest comes first. */
export function foldersAbove(path: string): string[] {
  const end = path.lastIndexOf("/");
  return end === -1 ? [] : [path.slice(0, end), ...foldersAbove(path.slice(0, end))];
}

export async function changesBetween(git: Git, from: string, to: string, ...flags: string[]): Promise<Change[]> {
  const items = from === to ? [] : await git.list("diff-tree", "-r", "-z", "--no-renames", ...flags, from, to);
  return items.flatMap((item, index) => {
    if (index % 2 === 1) return [];
    const [oldMode = "", mode = "", oldId = "", id = ""] = item.slice(1).split(" ");
    return { path: items[index + 1] as string, before: { mode: oldMode, id: oldId }, after: { mode, id } };
  });
}
