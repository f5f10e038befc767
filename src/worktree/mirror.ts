// A local copy of a remote repository, which worktrees are made from. It has no files checked out.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, join, normalize, resolve } from "node:path";
import { messageOf, SubagentError } from "../acpclient/errors.js";
import { fingerprint } from "../acpclient/fingerprint.js";
import { inHome, isInside } from "../acpclient/paths.js";
import { oneLine } from "../acpclient/text.js";
import { unlessAborted } from "../acpclient/waiting.js";
import { findCheckouts } from "./find.js";
import { Git, worktreeError } from "./git.js";
import { countUsers } from "./record.js";
import { discard } from "./remove.js";

const ALL = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/remotes/tags/*"];
/** A worktree that nothing has used for this long is what a dead worker has left. */
const STALE_MS = 24 * 3_600_000;

const mirrors = new Map<string, Mirror>();

export class Mirror {
  readonly #path: string;
  readonly #git: Git;
  readonly #waiting = new Map<string, Promise<void>>();
  #latest: Promise<unknown> = Promise.resolve();
  #preparedAt = 0;

  private constructor(private readonly address: string) {
    const name = basename(address, ".git")
      .replace(/[^\w.-]+/g, "_")
      .slice(0, 40);
    const path = join(inHome(process.env, ".local/share/acp-subagents/mirrors"), fingerprint(address), name || "_");
    mkdirSync(path, { recursive: true, mode: 0o700 });
    this.#path = realpathSync.native(path);
    this.#git = new Git(this.#path);
  }

  static of(address: string): Mirror {
    const known = mirrors.get(address);
    const mirror = known && existsSync(known.#path) ? known : new Mirror(address);
    mirrors.set(address, mirror);
    return mirror;
  }

  /** What stands for a folder of the repository. It exists once `fetch` has found it. */
  folder(inside = "."): string {
    return resolve(this.#path, inside);
  }

  /** The commit that `revision` names now, by default that of HEAD. It must hold the folder `inside`. */
  async fetch(revision = "HEAD", inside = ".", signal: AbortSignal): Promise<string> {
    const commit = await unlessAborted(this.#find(revision), signal);
    const folder = this.folder(inside);
    if (folder === this.#path) return commit;
    const kind = await this.#git
      .text("cat-file", "-t", `${commit}:${normalize(inside).replaceAll("\\", "/")}`)
      .catch(() => "");
    if (kind !== "tree" || !isInside(this.#path, folder)) {
      throw worktreeError(
        `${oneLine(revision)} has no folder ${oneLine(inside)}.`,
        "Give `cwd` from the repository's top.",
      );
    }
    mkdirSync(folder, { recursive: true });
    return commit;
  }

  async #find(revision: string): Promise<string> {
    const git = this.#git;
    const commitOf = (name: string): Promise<string> =>
      git.text("rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`).catch(() => "");
    const isFixed = /^[\da-f]{40,64}$/.test(revision) && existsSync(join(this.#path, ".git"));
    if (isFixed && (await git.text("rev-list", "-1", revision, "--not", "--remotes").catch(() => "?")) === "")
      return revision;

    const ref = `refs/remotes/named/${fingerprint(revision)}`;
    let commit = await this.#fetch(`+${revision}:${ref}`).then(
      () => commitOf(ref),
      () => "",
    );
    if (commit) return commit;
    // A server knows neither a short id nor a name such as `main~2`.
    await this.#fetch("--prune", ...ALL).catch((error) => {
      const hint = "Check the address, and that git on the worker can fetch it without asking.";
      throw new SubagentError("download_failed", `Cannot fetch ${this.address}: ${messageOf(error)}`, hint);
    });
    commit = await commitOf(`refs/remotes/origin/${revision.replace(/^origin\//, "")}`);
    if (/^[\da-f]{4,64}([~^].*)?$/.test(revision)) commit ||= await commitOf(revision);
    if (commit) return commit;
    const hint = "Name a branch, a tag or a commit that has been pushed.";
    throw worktreeError(`${this.address} has no revision "${oneLine(revision)}".`, hint);
  }

  /** One at a time. Tasks that arrive while one fetch runs share the next. */
  #fetch(...args: string[]): Promise<void> {
    const key = args.join(" ");
    const fetching =
      this.#waiting.get(key) ??
      this.#latest.then(async () => {
        this.#waiting.delete(key);
        await this.#prepare();
        const command = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", ...args];
        await this.#git.text(...command).catch((error) => {
          // Workers on one machine share the mirror, and so meet each other's locks.
          if (!/lock|unable to update/.test(messageOf(error))) throw error;
          return this.#git.administer(...command);
        });
      });
    if (!this.#waiting.has(key)) this.#latest = fetching.catch(() => {});
    this.#waiting.set(key, fetching);
    return fetching;
  }

  async #prepare(): Promise<void> {
    if (Date.now() - this.#preparedAt < STALE_MS / 24) return;
    await this.#git.administer("init", "--quiet");
    await this.#git.administer("config", "remote.origin.url", this.address);
    this.#preparedAt = Date.now();
    for (const checkout of await findCheckouts(this.#path).catch(() => [])) {
      const isStale = Date.now() - Date.parse(checkout.createdAt) > STALE_MS && countUsers(checkout) === 0;
      if (isStale) await discard(checkout).catch(() => {});
    }
  }
}
