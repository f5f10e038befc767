// What is known of a worktree lies in git's own folder for it. So it is read-only in a sandbox, and goes with the worktree.
import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { messageOf } from "../acpclient/errors.js";
import { entriesOf } from "../acpclient/paths.js";
import { writePrivateFile } from "../acpclient/private-file.js";
import { claimsOn } from "../acpclient/process/claims.js";
import { Git, worktreeError } from "./git.js";

const FILE = "subagent.json";
const VERSION = 1;
export const SNAPSHOT_MESSAGE = "Uncommitted changes at the start of a subagent run";

/** The stored part. */
interface Stored {
  id: string;
  branch: string;
  /** The top of the checkout that it was made from, and that its changes go to. */
  origin: string;
  /** From the top to the caller's folder. */
  prefix: string;
  base: { commit: string; tree: string };
  /** When it was ready. A file that git leaves out and that has changed since is somebody's work. */
  createdAt: string;
  /** Folders of installed packages, and other ignored files that were copied in, from the top. */
  dependencies: string[];
  copied: string[];
  /** What could not be carried over. */
  notices: string[];
  /** Its base has large objects that nothing else needs. */
  needsPruning?: boolean;
  /** The tree that was applied last. */
  applied?: string;
  task?: string;
  agent?: string;
  sessionId?: string;
}

export interface Checkout extends Stored {
  path: string;
  /** Where git keeps its HEAD and index. */
  gitFolder: string;
}

/** Keeps git in the worktree, whatever `core.worktree` says or the agent has done to the `.git` file. */
export function gitIn({ path, gitFolder }: Pick<Checkout, "path" | "gitFolder">, signal?: AbortSignal): Git {
  return new Git(path, { GIT_DIR: gitFolder, GIT_WORK_TREE: path }, signal);
}

export function worktreesHome(): string {
  const { SUBAGENT_WORKTREES, XDG_DATA_HOME } = process.env;
  const data = XDG_DATA_HOME || join(homedir(), ".local", "share");
  return resolve(SUBAGENT_WORKTREES || join(data, "acp-subagents", "worktrees"));
}

export function commonFolderOf({ gitFolder }: Pick<Checkout, "gitFolder">): string {
  return dirname(dirname(gitFolder));
}

export function store({ path: _, gitFolder, ...stored }: Checkout): void {
  writePrivateFile(join(gitFolder, FILE), `${JSON.stringify({ version: VERSION, ...stored }, null, 2)}\n`);
}

/** Changes some fields, and keeps what another process has stored meanwhile. */
export function amend(checkout: Checkout, fields: Partial<Stored>): void {
  store(Object.assign(checkout, storedIn(checkout.gitFolder), fields));
}

/** One of the small files that git keeps; empty if there is none. */
export const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8").trimEnd() : "");

function storedIn(gitFolder: string): Stored | undefined {
  const file = join(gitFolder, FILE);
  if (!existsSync(file)) return undefined;
  try {
    const { version, ...stored } = JSON.parse(textOf(file));
    if (version !== VERSION) throw new Error(`it has version ${version}, and this release reads ${VERSION}`);
    return stored;
  } catch (error) {
    throw worktreeError(`Cannot read ${file}: ${messageOf(error)}.`, "Update acp-subagents, or delete that file.");
  }
}

/** Git's folder for the linked worktree at `path`, if that is one. */
export function gitFolderOf(path: string): string | undefined {
  const file = join(path, ".git");
  const isLinked = existsSync(file) && statSync(file).isFile();
  const folder = isLinked && /^gitdir: (.*[/\\]worktrees[/\\][^/\\]+)$/.exec(textOf(file))?.[1];
  return folder ? resolve(path, folder) : undefined;
}

function pathOf(gitFolder: string): string {
  return dirname(resolve(gitFolder, textOf(join(gitFolder, "gitdir"))));
}

export function gitFoldersIn(commonFolder: string): string[] {
  return entriesOf(join(commonFolder, "worktrees")).map(({ name }) => join(commonFolder, "worktrees", name));
}

/** `undefined` for a worktree that is not ours, or is gone. Another run may be removing it while it is read. */
export async function readCheckout(gitFolder: string): Promise<Checkout | undefined> {
  const isThere = (): boolean =>
    ["gitdir", "commondir", "HEAD"].every((name) => existsSync(join(gitFolder, name))) && existsSync(pathOf(gitFolder));
  try {
    const path = pathOf(gitFolder);
    const stored = isThere() && (storedIn(gitFolder) ?? (await unrecorded(path, gitFolder)));
    return stored ? { ...stored, path, gitFolder } : undefined;
  } catch (error) {
    if (isThere()) throw error;
    return undefined;
  }
}

/** Release 0.1.0 stored no record. Its worktrees are known by their names, and the rest is in git. */
async function unrecorded(path: string, gitFolder: string): Promise<Stored | undefined> {
  const [, branch, agent, id = ""] =
    /^ref: refs\/heads\/(subagent-(.*)-(\w+))$/.exec(textOf(join(gitFolder, "HEAD"))) ?? [];
  // With no index its checkout never finished, and the missing files would pass for deletions.
  if (!branch || !path.endsWith(`-${id}`) || !existsSync(join(gitFolder, "index"))) return undefined;
  const git = gitIn({ path, gitFolder });
  const checkouts = (await git.list("worktree", "list", "--porcelain", "-z")).flatMap(
    (line) => /^worktree (.*)/s.exec(line)?.[1] ?? [],
  );
  const origin = resolve(
    checkouts.find((top) => `${basename(top)}-${id}` === basename(path)) ?? (checkouts[0] as string),
  );
  // Each line of the history starts with the commit that the branch had before, which for its first is all zeros.
  const logged = /^0+ (\w+)/.exec(textOf(join(commonFolderOf({ gitFolder }), "logs", "refs", "heads", branch)))?.[1];
  const commit = logged ?? (await forkOf(new Git(origin), branch));
  const subject = await git.text("log", "-1", "--format=%s", "--author=<subagent@localhost>", `${commit}..${branch}`);
  return {
    ...{ id, branch, origin, prefix: "", dependencies: [], copied: [], notices: [], agent },
    base: { commit, tree: await git.text("rev-parse", `${commit}^{tree}`) },
    createdAt: statSync(join(gitFolder, "commondir")).mtime.toISOString(),
    task: subject.replace(/^.*?: /, "") || undefined,
  };
}

async function forkOf(git: Git, branch: string): Promise<string> {
  const own = ["log", "-1", "--format=%H", `--grep=^${SNAPSHOT_MESSAGE}$`, `HEAD..${branch}`];
  return (await git.text(...own)) || git.text("merge-base", "HEAD", branch);
}

export function countUsers({ gitFolder }: Checkout): number {
  return claimsOn(gitFolder).filter(({ isLive }) => isLive).length;
}
