// What git ignores, and a worktree needs all the same: installed packages, and the files that the caller names.
import {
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
import { messageOf } from "../acpclient/errors.js";
import { entriesOf, isInside } from "../acpclient/paths.js";
import { type Bubblewrap, canMount, findBubblewrap, layerFlags } from "../acpclient/process/sandbox/bubblewrap.js";
import { removeScratch } from "../acpclient/process/scratch.js";
import { guardSpawn } from "../acpclient/process/spawn.js";
import type { Layer } from "../acpclient/request.js";
import { oneLine } from "../acpclient/text.js";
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

/** `view` is a command that shows `from` as it is to be copied. */
async function copyTree(from: string, to: string, signal?: AbortSignal, view: string[] = []): Promise<void> {
  mkdirSync(dirname(to), { recursive: true });
  const [source, flags] = [realpathSync.native(from), COPY_FLAGS[process.platform]];
  if (!flags) return cp(source, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
  const [program = "", ...args] = [...view, "cp", ...flags, source, to];
  const options = { reject: false, stdin: "ignore", cancelSignal: signal } as const;
  const { failed, stderr, shortMessage } = await guardSpawn(() => execa(program, args, options));
  if (signal?.aborted) throw abortReason(signal);
  if (failed) throw new Error(oneLine(stderr || String(shortMessage), 400));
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

function layerOf(checkout: Checkout, name: string, isBorrowed: boolean): Layer {
  const folder = join(privateFolderOf(checkout), `layer-${checkout.dependencies.indexOf(name)}`);
  const [path, lower] = [join(checkout.path, name), realpathSync.native(join(checkout.origin, name))];
  return { path, lower, upper: join(folder, "upper"), work: join(folder, "work"), isBorrowed };
}

/** Gives the worktree copies of its own, with what agents have done to them so far. Each appears whole, or not at all. */
export async function copyDependencies(
  checkout: Checkout,
  signal?: AbortSignal,
  names: string[] = missingIn(checkout),
): Promise<void> {
  const folder = privateFolderOf(checkout);
  for (const name of names) {
    const [copy, layer] = [join(folder, `copy-${randomId()}`), layerOf(checkout, name, true)];
    const bubblewrap = existsSync(layer.upper) && existsSync(layer.path) && findBubblewrap();
    try {
      if (bubblewrap && "command" in bubblewrap && canMount(bubblewrap, [layer])) {
        await copyTree(layer.path, copy, signal, [
          ...bubblewrap.command,
          "--bind",
          folder,
          folder,
          ...layerFlags(layer),
        ]);
      } else {
        await copyTree(layer.lower, copy, signal);
        redirect(checkout, name, copy);
      }
      await rename(copy, layer.path);
    } catch (error) {
      await removeScratch(copy);
      if (signal?.aborted) throw error;
      // Another run may have been faster.
      if (missingIn(checkout).includes(name)) {
        checkout.notices.push(`${name} could not be copied, so the worktree goes without it: ${messageOf(error)}`);
      }
    }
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
  const layers = folders.map((name) => {
    const layer = layerOf(checkout, name, isBorrowed);
    const isNew = !existsSync(layer.upper);
    for (const folder of [layer.upper, layer.work, layer.path]) mkdirSync(folder, { recursive: true });
    if (isNew) redirect(checkout, name, layer.upper);
    return layer;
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
