import { type Dirent, existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Env } from "./request.js";

const MAX_LINKS = 40;
const MAX_LENGTH = 4096;
/** Text that an agent may expand into another place than the one it seems to name: `~`, a variable, a URL. */
const NOT_LITERAL = /^[~$%]|^[a-z][a-z\d+.-]+:|\0/i;

/** Where a write to `path` would land, with all links followed, even if its end does not exist yet. */
export function realPath(path: string, links = 0): string {
  const entry = lstatSync(path, { throwIfNoEntry: false });
  if (entry && !entry.isSymbolicLink()) return realpathSync.native(path);
  if (links > MAX_LINKS || dirname(path) === path) throw new Error(`Cannot resolve ${path}`);
  const parent = realPath(dirname(path), links);
  if (entry) return realPath(against(parent, readlinkSync(path)), links + 1);
  // `missing/../link` has no entry, but does have one once a tool has made the missing folder.
  const next = join(parent, basename(path));
  return next === path ? next : realPath(next, links);
}

// Not `resolve`, which would fold `link/..` away before the link is followed.
function against(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}${sep}${path}`;
}

/**
 * Every place that `path` may mean. Agents fold `..` before or after following links, so both readings count.
 * Empty when the place cannot be known.
 */
export function placesOf(path: string, cwd: string): string[] {
  if (!path || path.length > MAX_LENGTH || NOT_LITERAL.test(path)) return [];
  try {
    return [...new Set([resolve(cwd, path), against(cwd, path)])].map((reading) => realPath(reading));
  } catch {
    return [];
  }
}

/** Whether `place` is `folder` or lies in it, as both are written. */
export function isInside(folder: string, place: string): boolean {
  const way = relative(folder, place);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Whether `path` surely leads into one of the real `folders`, with all links followed. */
export function leadsInto(folders: string[], path: string, cwd: string): boolean {
  const places = placesOf(path, cwd);
  return places.length > 0 && places.every((place) => folders.some((folder) => isInside(folder, place)));
}

/**
 * Makes the test of whether a way runs through one of `names`, in which `*` stands for any part of a segment. It holds
 * on file systems that ignore case, trailing dots and stream names too.
 */
export function runsThrough(names: readonly string[]): (way: string) => boolean {
  const choices = names.map((name) => name.replace(/[^\w/*]/g, "\\$&").replaceAll("*", "[^/]*"));
  const pattern = new RegExp(`/(?:${choices.join("|")})/`, "i");
  const fold = (segment: string): string => segment.replace(/:.*|[. ]+$/g, "");
  return (way) => pattern.test(`/${way.split(/[\\/]/).map(fold).join("/")}/`);
}

/** `folder` and those above it, up to the top of its checkout or else of the file system. */
export function projectFolders(folder: string): string[] {
  const isTop = existsSync(join(folder, ".git")) || dirname(folder) === folder;
  return isTop ? [folder] : [folder, ...projectFolders(dirname(folder))];
}

/** The top of the checkout that holds `folder`, or else `folder` itself. */
export function projectTop(folder: string): string {
  const top = projectFolders(folder).at(-1) as string;
  return existsSync(join(top, ".git")) ? top : folder;
}

/** None if the folder cannot be listed. A lack of file descriptors says nothing of the folder, and throws. */
export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (/^E[MN]FILE$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
    return [];
  }
}

/** What is at `path` itself, a link too. `undefined` if there is nothing, or if that cannot be told. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function homeFolder(env: Env): string {
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
}

export function expandHome(path: string, env: Env): string {
  return /^~([/\\]|$)/.test(path) ? join(homeFolder(env), path.slice(1)) : path;
}

const MOVED_BY = Object.entries({
  ".config": "XDG_CONFIG_HOME",
  ".cache": "XDG_CACHE_HOME",
  ".local/share": "XDG_DATA_HOME",
  ".local/state": "XDG_STATE_HOME",
  ".cargo": "CARGO_HOME",
  ".gradle": "GRADLE_USER_HOME",
  go: "GOPATH",
});

/** Where a path of the home folder is, given the variables that move parts of it. */
export function inHome(env: Env, path: string): string {
  const [part = "", variable = ""] = MOVED_BY.find(([name]) => `${path}/`.startsWith(`${name}/`)) ?? [];
  const moved = env[variable]?.split(":")[0];
  return moved && isAbsolute(moved) ? join(moved, path.slice(part.length)) : join(homeFolder(env), path);
}
