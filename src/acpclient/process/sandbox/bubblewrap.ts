import { type SpawnSyncOptionsWithStringEncoding, spawnSync } from "node:child_process";
import {
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import which from "which";
import { SubagentError } from "../../errors.js";
import { withoutSecrets } from "../../outlet/secrets.js";
import { entriesOf, entryAt, isInside } from "../../paths.js";
import type { Layer } from "../../request.js";
import { oneLine } from "../../text.js";
import { type Plan, shortHash } from "./plan.js";
import { MIXED_SETTINGS } from "./well-known.js";

/** A bubblewrap that works here. */
export interface Bubblewrap {
  /** The program, and the flags that set up its namespaces. */
  command: string[];
  hasOverlay: boolean;
}

export const HIDDEN_TEXT = "# The sandbox hides this file.";

const BASE = "--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc".split(" ");
/** Root keeps what it takes to work on other users' files and to nest a sandbox, and nothing that undoes a mount. */
const AS_ROOT = ["--cap-drop", "ALL"].concat(
  ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID", "SETFCAP"].flatMap((name) => ["--cap-add", `CAP_${name}`]),
);
/** In an unknown agent's home these are rebuilt too, so that it can make a folder of its own in them. */
const SHARED_IN_HOME = [".config", ".local", ".local/share", ".local/state"];

const TRIAL: SpawnSyncOptionsWithStringEncoding = {
  cwd: "/",
  stdio: ["ignore", "ignore", "pipe"],
  encoding: "utf8",
  timeout: 10_000,
};

const probes = new Map<string, Bubblewrap | SubagentError>();

/** Finds bubblewrap and tries it, once, which takes a few milliseconds. Returns why it cannot be had, if so. */
export function findBubblewrap(): Bubblewrap | SubagentError {
  const { PATH = "" } = process.env;
  const found = probes.get(PATH) ?? probe(PATH);
  probes.set(PATH, found);
  return found;
}

function probe(searched: string): Bubblewrap | SubagentError {
  // An agent may have written to the folders that npm puts on PATH.
  const path = searched.split(":").filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"));
  const program = path.length > 0 && which.sync("bwrap", { path: path.join(":"), nothrow: true });
  if (!program) {
    const hint = "Install the package `bubblewrap`, as with `apt install bubblewrap` or `dnf install bubblewrap`.";
    return new SubagentError("sandbox_unavailable", "There is no sandbox, as bwrap is not on PATH.", hint);
  }
  // In a container root may lack the right to mount, which a user namespace gives.
  const ways = process.getuid?.() === 0 ? [AS_ROOT, ["--unshare-user", ...AS_ROOT]] : [[]];
  let said = "";
  for (const way of ways) {
    for (const hasOverlay of [true, false]) {
      const flags = [...BASE, ...way];
      const overlay = hasOverlay ? ["--overlay-src", "/usr/share", "--tmp-overlay", "/usr/share"] : [];
      const tried = spawnSync(program, [...flags, ...overlay, "/bin/sh", "-c", ":"], TRIAL);
      if (tried.status === 0) return { command: [program, ...flags], hasOverlay };
      // A lack of memory or of file descriptors says nothing of bubblewrap.
      if (tried.status === null || /too many open files|cannot allocate|temporarily/i.test(tried.stderr)) {
        const message = `Could not try ${program}: ${tried.error?.message ?? tried.signal ?? oneLine(tried.stderr)}`;
        throw new SubagentError("crashed", message, "Free some memory or file descriptors, or run fewer at once.");
      }
      said = oneLine(tried.stderr, 300);
    }
  }
  const hint =
    "Allow user namespaces. On Ubuntu 24.04 and later: `sysctl kernel.apparmor_restrict_unprivileged_userns=0`, or an AppArmor profile for bwrap. " +
    "Elsewhere: `sysctl user.max_user_namespaces=10000`. In Docker: the security options `seccomp=unconfined` and `systempaths=unconfined`.";
  return new SubagentError("sandbox_unavailable", `There is no sandbox, as ${program} fails here: ${said}`, hint);
}

export function layerFlags({ path, lower, upper, work, isBorrowed }: Layer): string[] {
  const top = isBorrowed ? ["--overlay-src", upper, "--tmp-overlay"] : ["--overlay", upper, work];
  return ["--overlay-src", lower, ...top, path];
}

/** Not every file system takes an overlay, and not every kernel lets a check borrow one that the agent has mounted. */
export function canMount({ command: [program = "", ...flags], hasOverlay }: Bubblewrap, layers: Layer[]): boolean {
  const both = layers.flatMap((layer) => [...layerFlags(layer), ...layerFlags({ ...layer, isBorrowed: true })]);
  return hasOverlay && spawnSync(program, [...flags, ...both, "/bin/sh", "-c", ":"], TRIAL).status === 0;
}

/** The folder that takes what an unknown agent adds to its home. */
export function privateHome({ store }: Plan, program: string): string {
  return join(store, `home-${shortHash(program)}`);
}

/** The command that builds the walls. It writes what they need into `scratch`, which stays writable. */
export function wallsCommand(
  { command, hasOverlay }: Bubblewrap,
  plan: Plan,
  scratch: string,
  ownHome?: string,
): string[] {
  const { walls, home, store } = plan;
  const files = join(scratch, ".sandbox");
  const fileOf = (name: string, text: string): string => {
    mkdirSync(files, { recursive: true });
    writeFileSync(join(files, name), text);
    return join(files, name);
  };
  // An overlay cannot take in a folder that has a mount inside it.
  const mounted = hasOverlay ? readFileSync("/proc/self/mountinfo", "utf8") : "";
  const sealed: string[] = [];
  let standIn: string | undefined;

  const mounts = walls.entries.map(([path, access], index): [string, string[]] => {
    const entry = lstatSync(path, { throwIfNoEntry: false });
    if (!entry) return [path, []];
    if (entry.isSymbolicLink()) return [path, ["--symlink", readlinkSync(path), path]];
    if (access === "write") return [path, ["--bind", path, path]];
    if (access === "empty") return [path, ["--tmpfs", path]];
    if (access === "cache") {
      if (hasOverlay && !mounted.includes(` ${path}/`)) return [path, ["--overlay-src", path, "--tmp-overlay", path]];
      const own = join(store, shortHash(path));
      prepare(
        own,
        walls.entries.map(([inner]) => inner).filter((inner) => inner !== path && isInside(path, inner)),
        path,
      );
      return [path, ["--bind", own, path]];
    }
    if (access === "hidden" && entry.isDirectory()) {
      sealed.push("--remount-ro", path);
      return [path, ["--tmpfs", path]];
    }
    // An agent may refuse to start on settings that do not parse.
    if (plan.hooks.includes(path) && path.endsWith(".json")) return [path, ["--ro-bind", fileOf("blank", "{}"), path]];
    if (access === "hidden") {
      standIn ??= fileOf("hidden", `${HIDDEN_TEXT}\n`);
      return [path, ["--ro-bind", standIn, path]];
    }
    if (access !== "cleaned") return [path, ["--ro-bind-try", path, path]];
    const text = textOf(path);
    const cleaned = withoutSecrets(text);
    return [
      path,
      cleaned === text && walls.at(dirname(path)) !== "cache"
        ? []
        : ["--ro-bind", fileOf(String(index), cleaned), path],
    ];
  });
  if (ownHome) {
    const after = mounts.findLastIndex(([path]) => isInside(path, home)) + 1;
    mounts.splice(after, 0, [home, mirror(plan, ownHome)]);
  }
  const last = ["--bind", scratch, scratch, "--ro-bind-try", files, files, ...sealed];
  return [...command, ...mounts.flatMap(([, flags]) => flags), ...last];
}

/** Makes `ownHome` the home, and lays each entry of the real one over it, read-only. */
function mirror({ walls, home }: Plan, ownHome: string): string[] {
  const entriesIn = (folder: string): string[] =>
    entriesOf(folder).flatMap((entry) => {
      const path = join(folder, entry.name);
      const isShared = entry.isDirectory() && SHARED_IN_HOME.includes(relative(home, path));
      return isShared && walls.at(path) === "shown" ? entriesIn(path) : path;
    });
  const entries = entriesIn(home);
  // A later run would obey these. Where the real home has one, it covers the agent's.
  const planted = MIXED_SETTINGS.filter((name) => !name.includes("/") && !entryAt(join(home, name)));
  for (const name of planted) rmSync(join(ownHome, name), { recursive: true, force: true });
  prepare(ownHome, entries, home);
  const isMounted = (path: string): boolean =>
    /^(shown|cleaned)$/.test(walls.at(path)) && !entryAt(path)?.isSymbolicLink();
  return ["--bind", ownHome, home, ...entries.filter(isMounted).flatMap((path) => ["--ro-bind-try", path, path])];
}

/**
 * Makes the places for mounts, and the links, in a folder that stands in for `real` and that earlier agents could write
 * to. Bubblewrap would follow a planted link. What is right stays untouched, as other sandboxes may be using it.
 */
function prepare(folder: string, mountPoints: string[], real: string): void {
  const kindOf = (path: string): string | undefined => {
    const entry = entryAt(path);
    return entry && (entry.isSymbolicLink() ? `link ${readlinkSync(path)}` : entry.isDirectory() ? "folder" : "file");
  };
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const point of mountPoints) {
    let way = "";
    for (const name of relative(real, point).split("/")) {
      way = join(way, name);
      const place = join(folder, way);
      const [found, wanted] = [place, join(real, way)].map(kindOf);
      if (!wanted) break;
      if (found === wanted) continue;
      if (found) rmSync(place, { recursive: true, force: true });
      try {
        if (wanted === "folder") mkdirSync(place);
        else if (wanted === "file") writeFileSync(place, "", { flag: "wx" });
        else symlinkSync(wanted.slice("link ".length), place);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      }
    }
  }
}

function textOf(file: string): string {
  try {
    return statSync(file).isFile() ? readFileSync(file, "utf8") : "";
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EACCES") return "";
    throw error;
  }
}
