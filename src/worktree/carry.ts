// What git ignores, and a worktree needs all the same: installed packages, and the files that the caller names.
import {
  constants,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { cp, rename } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { execa } from "execa";
import { entriesOf, isInside } from "../acpclient/paths.js";
import { type Bubblewrap, canMount } from "../acpclient/process/sandbox/bubblewrap.js";
import { removeScratch } from "../acpclient/process/scratch.js";
import { guardSpawn } from "../acpclient/process/spawn.js";
import type { Layer } from "../acpclient/request.js";
import { abortReason } from "../acpclient/waiting.js";
import type { Git } from "./git.js";
import type { Checkout } from "./record.js";
import { randomId } from "./staging.js";

const DEPENDENCIES = /(^|\/)(node_modules|bower_components|vendor(\/bundle)?|Pods|deps|\.yarn\/(cache|unplugged))$/;
/** Yarn's stand-ins for node_modules. */
const SMALL_DEPENDENCIES = /(^|\/)(\.pnp\.[\w.]+|\.yarn\/install-state\.gz)$/;
/** These clone where the file system can, and are several times as fast as Node's own copy. */
const COPY_FLAGS: Partial<Record<string, string[]>> = { linux: ["-a", "--reflink=auto"], darwin: ["-Rpc"] };

const listIgnored = async (git: Git, ...flags: string[]): Promise<string[]> =>
  (await git.list("ls-files", "-z", "--others", "--ignored", "--directory", ...flags)).map((name) =>
    name.replace(/\/$/, ""),
  );

export async function findDependencies(origin: Git, root: string): Promise<Pick<Checkout, "dependencies" | "notices">> {
  const ignored = (await listIgnored(origin, "--exclude-standard")).filter((name) => existsSync(join(root, name)));
  const found = ignored.filter((name) => DEPENDENCIES.test(name) || SMALL_DEPENDENCIES.test(name));
  const folders = ignored.map((name) => name.replace(/\/pyvenv\.cfg$/, ""));
  const tied = folders.filter((name) =>
    ["pyvenv.cfg", "conda-meta"].some((sign) => existsSync(join(root, name, sign))),
  );
  return {
    dependencies: found.filter((name) => ![...found, ...tied].some((other) => name.startsWith(`${other}/`))),
    notices: [...new Set(tied)].map(
      (name) =>
        `${name} is an environment that is tied to its path, so the worktree goes without it. Make one in \`worktree.setup\`.`,
    ),
  };
}

/** Copies the ignored files that `patterns` and `.worktreeinclude` name, and notes them in the checkout. */
export async function copyIncluded(origin: Git, checkout: Checkout, patterns: string[]): Promise<void> {
  const list = join(checkout.origin, ".worktreeinclude");
  const flags = [
    ...(existsSync(list) ? [`--exclude-from=${list}`] : []),
    ...patterns.map((one) => `--exclude=${one.replace(/^\.\//, "/")}`),
  ];
  const names = flags.length > 0 ? await listIgnored(origin, ...flags) : [];
  const isCarried = (name: string): boolean => checkout.dependencies.some((folder) => isInside(folder, name));
  for (const name of names.filter((one) => !isCarried(one))) {
    if (existsSync(join(checkout.path, name))) continue;
    await copyTree(join(checkout.origin, name), join(checkout.path, name));
    checkout.copied.push(name);
  }
  if (patterns.length > 0 && names.length === 0) {
    checkout.notices.push(`No untracked file matches \`worktree.copy\`: ${patterns.join(", ")}.`);
  }
}

async function copyTree(from: string, to: string, signal?: AbortSignal): Promise<void> {
  mkdirSync(dirname(to), { recursive: true });
  const [source, flags] = [realpathSync.native(from), COPY_FLAGS[process.platform]];
  const options = { reject: false, stdin: "ignore", cancelSignal: signal } as const;
  if (flags && !(await guardSpawn(() => execa("cp", [...flags, source, to], options))).failed) return;
  await removeScratch(to);
  if (signal?.aborted) throw abortReason(signal);
  await cp(source, to, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
  });
}

/** Beside the worktree, where no diff sees it. */
export function privateFolderOf({ path }: Pick<Checkout, "path">): string {
  return `${path}.private`;
}

/** Those that the caller still has, and of which the worktree has no copy. */
function missingIn({ dependencies, origin, path }: Checkout): string[] {
  const isMissing = (place: string): boolean =>
    existsSync(place) ? statSync(place).isDirectory() && entriesOf(place).length === 0 : existsSync(dirname(place));
  return dependencies.filter((name) => existsSync(join(origin, name)) && isMissing(join(path, name)));
}

const layerFolderOf = (checkout: Checkout, name: string): string =>
  join(privateFolderOf(checkout), `layer-${checkout.dependencies.indexOf(name)}`);

/** Gives the worktree copies of its own. Each appears whole, or not at all. */
export async function copyDependencies(
  checkout: Checkout,
  signal?: AbortSignal,
  names = missingIn(checkout),
): Promise<void> {
  for (const name of names) {
    const copy = join(privateFolderOf(checkout), `copy-${randomId()}`);
    await copyTree(join(checkout.origin, name), copy, signal);
    redirect(checkout, name, copy);
    // Another run may have been faster.
    await rename(copy, join(checkout.path, name)).catch((error) => {
      if (error.code !== "ENOTEMPTY") throw error;
    });
  }
}

/** Prepares overlays for the dependencies, which cost nothing, and copies them where that cannot be done. */
export async function layDependencies(
  checkout: Checkout,
  bubblewrap: Bubblewrap | undefined,
  { isBorrowed, signal }: { isBorrowed: boolean; signal: AbortSignal },
): Promise<Layer[]> {
  const missing = missingIn(checkout);
  const folders = bubblewrap?.hasOverlay ? missing.filter((name) => !SMALL_DEPENDENCIES.test(name)) : [];
  const layers = folders.map((name): Layer => {
    const [upper = "", work = ""] = ["upper", "work"].map((part) => join(layerFolderOf(checkout, name), part));
    const [path, isNew] = [join(checkout.path, name), !existsSync(upper)];
    for (const folder of [upper, work, path]) mkdirSync(folder, { recursive: true });
    if (isNew) redirect(checkout, name, upper);
    return { path, lower: realpathSync.native(join(checkout.origin, name)), upper, work, isBorrowed };
  });
  const isMounted = bubblewrap && layers.length > 0 && canMount(bubblewrap, layers);
  await copyDependencies(checkout, signal, isMounted ? missing.filter((name) => !folders.includes(name)) : missing);
  return isMounted ? layers : [];
}

/**
 * Writes to `target` those links and launchers of a folder of packages that would lead back into the caller's files, or
 * nowhere. Package managers put them in its first two levels.
 */
function redirect({ origin, path }: Checkout, name: string, target: string): void {
  const source = realpathSync.native(join(origin, name));
  const firstLevel = entriesOf(source);
  const isGroup = (folder: string): boolean => basename(name) !== "node_modules" || /^(@|\.bin$)/.test(folder);
  const groups = firstLevel.filter((entry) => entry.isDirectory() && isGroup(entry.name)).map((entry) => entry.name);
  for (const group of ["", ...groups, join(".pnpm", "node_modules")]) {
    for (const entry of group ? entriesOf(join(source, group)) : firstLevel) {
      const [from = "", to = "", seenAt = ""] = [source, target, join(path, name)].map((top) =>
        join(top, group, entry.name),
      );
      const replace = (write: () => void): void => {
        mkdirSync(dirname(to), { recursive: true });
        rmSync(to, { force: true });
        write();
      };
      if (entry.isSymbolicLink()) {
        const text = readlinkSync(from);
        const end = resolve(dirname(from), text);
        const [oldTop, newTop] = isInside(source, end) ? [source, join(path, name)] : [origin, path];
        const wanted = isInside(oldTop, end) ? join(newTop, relative(oldTop, end)) : end;
        if (resolve(dirname(seenAt), text) !== wanted) replace(() => symlinkSync(wanted, to, "junction"));
      } else if (group === ".bin" && entry.isFile() && statSync(from).size < 1 << 16) {
        const script = readFileSync(from, "utf8");
        const moved = script.replaceAll(`${origin}/`, () => `${path}/`);
        if (moved !== script && script.startsWith("#!")) replace(() => writeFileSync(to, moved, { mode: 0o755 }));
      }
    }
  }
}
