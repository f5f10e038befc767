// What a later run would obey: settings, hooks and version control data. Those that exist are made read-only. A mount
// cannot guard a name that does not exist yet, so new ones are looked for afterwards, and set aside.
import { type Dirent, lstatSync, readFileSync, renameSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { setImmediate as nextTask } from "node:timers/promises";
import { entriesOf, isInside, runsThrough } from "../../paths.js";
import { isEnvFile } from "../../permissions/env-files.js";
import { untilChanged } from "../../until-changed.js";

/** What a look through folders has found. */
export interface Survey {
  /** The inode of each guarded path. */
  guarded: Map<string, number>;
  envFiles: string[];
  /** False if there were too many folders to look into. */
  isWhole: boolean;
  /** Changes when one of those files comes, goes or is replaced. */
  fingerprint: string;
}

export const MOST_FOLDERS = 50_000;
const FOLDERS_AT_ONCE = 500;
/** Files by which a folder says that a tool has filled it. */
const GENERATED = /^(CACHEDIR\.TAG|pyvenv\.cfg|conda-meta)$/;
/** In an agent's own folder. A version number names a program that it has unpacked. */
const SETTING =
  /^\.env$|^[A-Z]+(\.override)?\.md$|^\d+\.\d+\.\d|^(plugin|agent|command|skill|tools?)$|(^|[._-])(settings|config|mcp|lsp|hooks?|rules|policies|permissions?|plugins|extensions|skills|agents|commands|prompts|instructions|trustedFolders|statusline)([._-]|$)(?!.*(lock|log|cache|\.tmp|\.bak))/;
/** A token that an agent has renewed and cannot store is lost, and the sign-in with it. */
const SIGN_IN = /auth|cred|token|secret/i;
/** A line of a repository's settings, as `git init` and `git clone` write them. Others may make git run a program. */
const PLAIN_GIT_SETTING =
  /^\s*(\[(core|user|extensions|(remote|branch) "[\w./-]+")\]|(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode|objectformat|name|email|url|fetch|remote|merge) = [^\\]*)?$/;

function inodeOf(path: string): number {
  return lstatSync(path, { throwIfNoEntry: false })?.ino ?? 0;
}

/** By the protected paths: a folder's subfolders and suspect names. Most names are plain, and need no closer look. */
const listers = new Map<string, (folder: string) => Dirent[]>();

function listerFor(protectedPaths: readonly string[]): (folder: string) => Dirent[] {
  const [key, names] = [protectedPaths.join(), new Set(protectedPaths)];
  const list = (folder: string): Dirent[] =>
    entriesOf(folder).filter(
      (entry) =>
        entry.isDirectory() || isSuspect(folder, entry.name) || names.has(entry.name) || GENERATED.test(entry.name),
    );
  if (!listers.has(key)) listers.set(key, untilChanged(list));
  return listers.get(key) as typeof list;
}

function isSuspect(folder: string, name: string): boolean {
  return /^[._]|\.(jsonc?|env)$/i.test(name) || folder[folder.lastIndexOf("/") + 1] === ".";
}

/** Looks through `roots`, nearest folders first, but not into dependencies or what is guarded as a whole. */
export async function surveyProject(roots: string[], protectedPaths: readonly string[]): Promise<Survey> {
  const isGuarded = runsThrough(protectedPaths);
  const list = listerFor(protectedPaths);
  const guarded = new Map<string, number>();
  const envFiles: string[] = [];
  const queue = roots.map((folder) => ({ root: folder, folder }));
  for (const [count, { root, folder }] of queue.entries()) {
    if (count === MOST_FOLDERS) break;
    if (count % FOLDERS_AT_ONCE === FOLDERS_AT_ONCE - 1) await nextTask();
    const entries = list(folder);
    if (folder !== root && entries.some(({ name }) => GENERATED.test(name))) continue;
    for (const entry of entries) {
      const { name } = entry;
      const isFolder = entry.isDirectory();
      const mayBeGuarded = isSuspect(folder, name) || protectedPaths.includes(name);
      const path = `${folder === "/" ? "" : folder}/${name}`;
      if (mayBeGuarded && isGuarded(relative(root, path))) guarded.set(path, inodeOf(path));
      else if (isFolder && name !== "node_modules" && !roots.includes(path)) queue.push({ root, folder: path });
      if (!isFolder && isEnvFile(name)) envFiles.push(path);
    }
  }
  const fingerprint = JSON.stringify([[...guarded], envFiles, envFiles.map(inodeOf)]);
  return { guarded, envFiles, isWhole: queue.length <= MOST_FOLDERS, fingerprint };
}

/** The settings right inside an agent's own folders, and the file that is named after one. */
export function surveyState(folders: string[]): Map<string, number> {
  const isSetting = (folder: string, name: string): boolean =>
    !SIGN_IN.test(name) &&
    (SETTING.test(name) || name.replace(/\.jsonc?$/, "") === basename(folder) || /^\.\w+\.json$/.test(name));
  const paths = folders.flatMap((folder) =>
    entriesOf(folder).flatMap(({ name }) => (isSetting(folder, name) ? join(folder, name) : [])),
  );
  const unopened = paths.filter((path) => !folders.some((folder) => isInside(path, folder)));
  return new Map(unopened.map((path) => [path, inodeOf(path)]));
}

/** What the agent has added since `before`. One that was only moved is not new, nor one that its owner has saved anew. */
export function planted(before: Map<string, number>, now: Map<string, number>): string[] {
  const [old, present] = [new Set(before.values()), new Set(now.values())];
  const wasReplaced = (path: string): boolean =>
    present.has(before.get(path) as number) || lstatSync(path).isSymbolicLink();
  return [...now]
    .filter(([path, inode]) => !old.has(inode) && (!before.has(path) || wasReplaced(path)))
    .map(([path]) => path)
    .filter((path) => holdsFile(path) && !isPlainRepository(path));
}

/** Agents make empty folders for their plugins and the like. */
function holdsFile(path: string): boolean {
  const isFolder = lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
  return !isFolder || entriesOf(path).some(({ name }) => holdsFile(join(path, name)));
}

/** As `git init` or a project's scaffolding makes one. */
function isPlainRepository(path: string): boolean {
  const entries = basename(path) === ".git" ? entriesOf(path) : [];
  if (!entries.some((entry) => entry.name === "config" && entry.isFile())) return false;
  const hasHooks = entriesOf(join(path, "hooks")).some(({ name }) => !name.endsWith(".sample"));
  const isElsewhere = entries.some(({ name }) => /^(commondir|config\.worktree)$/.test(name));
  const lines = readFileSync(join(path, "config"), "utf8").split("\n");
  return !hasHooks && !isElsewhere && lines.every((line) => PLAIN_GIT_SETTING.test(line));
}

/** Gives it a name that nothing obeys, and returns that. */
export function setAside(path: string): string {
  for (let count = 1; ; count++) {
    const target = join(dirname(path), `${basename(path)}~blocked${count > 1 ? count : ""}`);
    if (inodeOf(target) !== 0) continue;
    renameSync(path, target);
    return target;
  }
}
