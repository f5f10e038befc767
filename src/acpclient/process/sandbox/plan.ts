import { createHash } from "node:crypto";
import { closeSync, existsSync, mkdirSync, openSync, readSync, statSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { basename, dirname, extname, isAbsolute, join, relative, resolve } from "node:path";
import type { Adapter, Launch, ResolvedAdapter, Site } from "../../adapter.js";
import { packageFile } from "../../identity.js";
import { entriesOf, expandHome, homeFolder, inHome, isInside, projectTop } from "../../paths.js";
import { untracked } from "../../permissions/env-files.js";
import type { Env } from "../../request.js";
import { type Survey, surveyProject, surveyState } from "./guards.js";
import type { Reach } from "./reach.js";
import { realPlaces, Walls } from "./walls.js";
import { CACHES, INSTALLS, MIXED_SETTINGS, SECRET_PLACES, SECRETS } from "./well-known.js";

/** The walls of one process, and what they were built from. */
export interface Plan {
  walls: Walls;
  home: string;
  /** Where the project's private caches, and the new files of an unknown agent's home, are kept. */
  store: string;
  /** The project's folders that were looked through, and those of them that are writable. */
  roots: string[];
  writable: string[];
  survey: Survey;
  /** The agent's own folders. */
  state: string[];
  /** The project's hooks, which are hidden. */
  hooks: string[];
  /** Nobody has said where this agent writes. */
  isUnknown: boolean;
  /** All that can be reached, if the network is limited. */
  hosts?: string[];
}

/** Here and in the temp folders lie other programs' sockets, such as those of ssh-agent, Docker and the desktop bus. */
const RUNTIME_FOLDERS = ["/run", "/var/run", "/mnt/wslg"];
/** What the system keeps there for name lookups, and on NixOS all its programs. */
const SYSTEM_PARTS = ["nscd", "systemd/resolve", "current-system", "wrappers", "opengl-driver"].map(
  (name) => `/run/${name}`,
);
const SYSTEM_SECRETS = ["/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/var/snap/lxd/common", "/var/lib/incus"];
/** The test kit's agents keep their script and their journal in such a folder, whichever adapter starts them. */
const STAGE = /^.*\/scripted-agents-\w{6}(?=\/|$)/;

export async function planWalls(resolved: ResolvedAdapter, launch: Launch, site: Site, reach: Reach): Promise<Plan> {
  const { adapter, protectedPaths } = resolved;
  const { cwd, env } = site;
  const absolute = (paths: string[] = []): string[] => paths.map((path) => resolve(cwd, expandHome(path, env)));
  const [home = homeFolder(env)] = realPlaces([homeFolder(env)]);
  const top = projectTop(cwd);
  const { own, foreign } = resolved.foldersOf(site, launch.command);
  const named = pathsNamedBy(launch.command, cwd);
  const stages = [...named, env.ACP_SUBAGENTS_TEST_AGENTS ?? ""].flatMap((path) => STAGE.exec(path)?.[0] ?? []);
  const opened = absolute(reach.write);
  const unshared = adapter.privateState?.(site) ?? [];
  // A missing folder cannot be mounted. A name such as `.mcp.json` is rather a file's.
  for (const folder of [...own, ...unshared, ...opened.filter((path) => !extname(path))]) makeFolder(folder);
  const writable = realPlaces(opened);
  const gitFolder = sharedGitFolder(top);
  // A worktree's .env files lie in the checkout that it was made from.
  const checkouts = basename(gitFolder) === ".git" ? [top, dirname(gitFolder)] : [top];
  const roots = [...new Set([...(reach.hidesEnvFiles ? checkouts : []), ...writable])];
  const survey = await surveyProject(roots, protectedPaths);
  const state = realPlaces(own);
  const stores = inHome(env, ".local/state/acp-subagents/sandbox");

  const walls = new Walls();
  const ownTemp = realPlaces([tmpdir()]).filter((path) => !isInside(path, home) && !isInside(top, path));
  const temps = [...ownTemp, "/tmp", "/var/tmp"];
  walls.set([...temps, ...RUNTIME_FOLDERS], "empty");
  const programs = [process.execPath, packageFile(), ...named, ...(env.PATH ?? "").split(":").filter(isAbsolute)];
  for (const path of [homeFolder(env), home, top, gitFolder, ...programs]) walls.show(neighbourhoodOf(path, temps));
  const values = Object.entries(env).flatMap(([name, value = ""]) => (SECRET_PLACES.test(name) ? [] : value));
  // A folder among the runtime's is there for its sockets.
  const settings = values
    .filter(isPlainPath)
    .filter((path) => !/^(\/var)?\/run\//.test(path) || statSync(path).isFile());
  for (const path of [...SYSTEM_PARTS, ...realPlaces(["/etc/resolv.conf"]), ...settings]) walls.show(path);

  walls.set([...writable, ...stages], "write");
  // All that configures a user's programs lies among the hidden files of the home.
  const dotFiles = walls.at(home) === "write" ? entriesOf(home).filter(({ name }) => name.startsWith(".")) : [];
  walls.set(
    dotFiles.map(({ name }) => join(home, name)),
    "guarded",
    "write",
  );
  for (const cache of cachesOf(env, reach.write.length > 0 ? [top, cwd] : []))
    walls.set([cache], "cache", "shown", "guarded");
  walls.set(state, "write");
  const guarded = [...survey.guarded.keys(), ...surveyState(state).keys()].filter((path) => !writable.includes(path));
  // A mount cannot be renamed, so a guarded file cannot be moved away with its folder.
  walls.set(
    guarded.map(dirname).filter((folder) => basename(folder).startsWith(".")),
    "write",
    "write",
  );
  walls.set(guarded, "guarded", "write");
  walls.set(unshared, "empty");

  const homes = [...new Set([homeFolder(env), homeFolder(process.env), accountHome()])];
  const inHomes = (paths: readonly string[]): string[] =>
    paths.flatMap((path) => [...new Set([inHome(env, path), ...homes.map((folder) => join(folder, path))])]);
  const secretPlaces = Object.entries({ ...process.env, ...env }).flatMap(([name, value = ""]) =>
    SECRET_PLACES.test(name)
      ? value
          .replace(/^unix:\/\//, "")
          .split(":")
          .filter(isAbsolute)
      : [],
  );
  const envFiles = reach.hidesEnvFiles ? untracked(survey.envFiles, top) : [];
  const wanted = realPlaces([
    cwd,
    ...writable,
    ...state,
    ...absolute(reach.read),
    ...(adapter.signInNeeds?.(site).files ?? []),
  ]);
  const unwanted = (paths: string[]): string[] =>
    realPlaces(paths).filter((path) => !wanted.includes(path) && !isInside(path, home));
  const visible = ["shown", "write", "guarded", "cache"] as const;
  if (!adapter.state || walls.pathsWith("cache").length > 0) makeFolder(stores);
  walls.set(
    unwanted([...inHomes(SECRETS), ...SYSTEM_SECRETS, ...secretPlaces, ...foreign, ...envFiles, stores]),
    "hidden",
    ...visible,
  );
  walls.set(unwanted(inHomes(MIXED_SETTINGS)), "cleaned", ...visible);
  walls.set(
    [...wanted, ...programs, ...INSTALLS.map((path) => inHome(env, path))],
    "shown",
    "empty",
    "hidden",
    "cache",
  );
  for (const path of absolute(reach.read)) walls.show(path);
  const hooks = realPlaces(absolute(launch.hooks));
  walls.set([...absolute(reach.hide), ...hooks], "hidden");

  // What a read-only run leaves must not reach one that may write.
  const key = shortHash(`${gitFolder} ${reach.write.length > 0}`);
  const hosts = reach.network && [...serviceOf(adapter, site), ...reach.network];
  return {
    walls,
    home,
    store: join(stores, key),
    roots,
    writable,
    survey,
    state,
    hooks,
    isUnknown: !adapter.state,
    hosts,
  };
}

export function shortHash(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

/** Where nobody has named an agent's service, its variables may. */
function serviceOf(adapter: Adapter, site: Site): string[] {
  const named = Object.entries(site.env).map(([name, value]) => (/_(BASE_URL|API_BASE)$/.test(name) ? value : ""));
  return (adapter.hosts?.(site) ?? named).flatMap((host) => host || []);
}

function makeFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch {
    // The agent could not have made it either.
  }
}

/** The files that a command names, and those that a short wrapper script among them does. */
function pathsNamedBy(command: string[], cwd: string): string[] {
  const words = command.map((word) => resolve(cwd, word.replace(/^--[\w-]+=/, "")));
  const scripts = words.map((path) => startOf(path)).filter((text) => /^#!.*sh\b/.test(text));
  const quoted = [...command, ...scripts].flatMap((text) => [
    ...text.matchAll(/'(\/[^']+)'|"(\/[^"]+)"|(?<=\s)(\/\S+)/g),
  ]);
  const paths = [...words, ...quoted.map((match) => match[1] ?? match[2] ?? (match[3] as string))];
  return paths.filter(isPlainPath).flatMap((path) => [path, ...realPlaces([path])]);
}

function startOf(file: string): string {
  if (!existsSync(file) || !statSync(file).isFile()) return "";
  try {
    const [buffer, handle] = [Buffer.alloc(2048), openSync(file, "r")];
    const length = readSync(handle, buffer);
    closeSync(handle);
    return buffer.toString("utf8", 0, length);
  } catch {
    return "";
  }
}

function isPlainPath(text: string): boolean {
  return isAbsolute(text) && existsSync(text) && !statSync(text).isSocket();
}

/** A program in the temp folder needs what was unpacked with it. */
function neighbourhoodOf(path: string, temps: string[]): string {
  const temp = temps.find((folder) => path.startsWith(`${folder}/`));
  return temp ? join(temp, relative(temp, path).split("/")[0] as string) : path;
}

/** The same for all worktrees of a repository. */
function sharedGitFolder(top: string): string {
  const linked = /^gitdir: (.*?)(\/worktrees\/[^/\n]+)?$/m.exec(startOf(join(top, ".git")))?.[1];
  const folder = resolve(top, linked ?? ".git");
  return linked && !existsSync(join(folder, "HEAD")) ? join(top, ".git") : folder;
}

/** A cache that `projects` need is made if it is missing, as the toolchain would have done. */
function cachesOf(env: Env, projects: string[]): string[] {
  const names = projects.flatMap((folder) => entriesOf(folder).map(({ name }) => name));
  return CACHES.map(({ path, variable = "", neededBy }) => {
    const moved = env[variable];
    const folder = moved && isAbsolute(moved) ? moved : inHome(env, path);
    if (neededBy && ["always", ...names].some((name) => neededBy.test(name))) makeFolder(folder);
    return folder;
  });
}

/** The account's own home, whatever HOME says. A container's user may have none. */
function accountHome(): string {
  try {
    return userInfo().homedir;
  } catch {
    return homeFolder(process.env);
  }
}
