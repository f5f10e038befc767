// A run or a session in a worktree: moves it in, collects its work after each turn, and leaves.
import { existsSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { failure, messageOf, SubagentError, toFailure } from "../acpclient/errors.js";
import { isInside, leadsInto } from "../acpclient/paths.js";
import { claim } from "../acpclient/process/claims.js";
import { chooseMeans } from "../acpclient/process/sandbox/choose.js";
import { reachOf } from "../acpclient/process/sandbox/reach.js";
import type {
  CheckedRequest,
  CheckedSessionOptions,
  CheckedTurn,
  Layer,
  WorktreeOptions,
  WorktreeRef,
} from "../acpclient/request.js";
import { failed, type Result } from "../acpclient/result.js";
import { RecordKeeper } from "../acpclient/session/record.js";
import { oneLine } from "../acpclient/text.js";
import type { Trail } from "../acpclient/turn/trail.js";
import { applyTree } from "./apply.js";
import { copyDependencies, layDependencies } from "./carry.js";
import { assertOnBase, patchTo, save, treeOf, unseenFiles } from "./changes.js";
import { catchUp, createCheckout, type Order } from "./create.js";
import { checkoutAround, findCheckout, findCheckouts } from "./find.js";
import { failingAs } from "./git.js";
import { amend, type Checkout, countUsers, gitIn } from "./record.js";
import { removeCheckout, rescue, sweep } from "./remove.js";
import { changesBetween, randomId } from "./staging.js";
import { variablesIn } from "./variables.js";

/** A request, or the options of a session, which has no prompt yet. */
type Options = CheckedSessionOptions & Partial<Pick<CheckedRequest, "prompt" | "check" | "apply">>;

export class Stay {
  readonly #release: () => void;
  #layers: Layer[] = [];
  /** As of the last look, unless that failed. */
  #saved: Checkout["base"] | undefined;
  #tree: string;
  #isContinued = false;

  private constructor(
    private readonly checkout: Checkout,
    private readonly agent: string,
    private readonly options: Options,
    private readonly isOwn: boolean,
    private readonly trail: Trail | undefined,
  ) {
    this.#release = claim(checkout.gitFolder);
    this.#saved = checkout.base;
    this.#tree = checkout.base.tree;
  }

  /** Resolves with `undefined` if the options ask for no worktree, and their `cwd` lies in none. */
  static async begin(agent: string, options: Options, signal: AbortSignal, trail?: Trail): Promise<Stay | undefined> {
    const { worktree, cwd, env, prompt, resume } = options;
    const named = typeof worktree === "object" && "id" in worktree ? await findCheckout(worktree, cwd) : undefined;
    const around = named ?? (await checkoutAround(cwd));
    const isOwn = !named && Boolean(worktree || (options.apply && !around));
    if (!isOwn && !around) return undefined;
    if (isOwn && around) await copyDependencies(around, signal);
    const id = resume && new RecordKeeper({ ...process.env, ...env }, agent).read(resume).worktreeId;
    const order = { ...(worktree as WorktreeOptions), id, cwd, env, agent, task: prompt && oneLine(prompt), signal };
    const checkout = isOwn ? await ownCheckout(order, trail).catch(failingAs("Cannot make a worktree")) : around;
    const stay = new Stay(checkout as Checkout, agent, options, isOwn, trail);
    stay.#isContinued = trail?.at.worktree?.stage === "intact";
    // It may hold work, which only a look can rule out.
    if (stay.#isContinued) stay.#saved = undefined;
    await stay.#settle(signal).catch(async (error) => {
      await stay.end();
      failingAs("Cannot prepare the worktree")(error);
    });
    return stay;
  }

  /** Whether a stay may begin while its task still waits: no other run shares its worktree, and no setup has to run. */
  static async mayBeginEarly({ worktree, cwd }: Options): Promise<boolean> {
    const { id, setup } = Object(worktree) as WorktreeRef & WorktreeOptions;
    return id === undefined && setup === undefined && !(await checkoutAround(cwd).catch(() => true));
  }

  /** For one that has begun early: takes in what has changed in the caller's files since. */
  async catchUp(signal: AbortSignal): Promise<void> {
    const { checkout, options } = this;
    const order = { ...(options.worktree as WorktreeOptions), cwd: options.cwd, signal };
    await catchUp(checkout, order).catch(failingAs("Cannot prepare the worktree"));
    [this.#saved, this.#tree] = [checkout.base, checkout.base.tree];
  }

  /** Makes the changes of a run elsewhere, which started from the same commit. */
  async takeIn(patch: string): Promise<void> {
    await gitIn(this.checkout).run(["apply", "--index", "--whitespace=nowarn"], { input: Buffer.from(patch) });
  }

  async #settle(signal: AbortSignal): Promise<void> {
    const { checkout, options } = this;
    // An overlay exists only in one sandbox: not in a session's next process, and not for a function of the host.
    const mayOverlay = options.prompt !== undefined && typeof options.check !== "function";
    const bubblewrap = mayOverlay ? chooseMeans(options, [])?.bubblewrap : undefined;
    const isBorrowed = !this.#mayWrite || countUsers(checkout) > 1;
    this.#layers = await layDependencies(checkout, bubblewrap, { isBorrowed, signal });
    if (!this.isOwn) this.#tree = await treeOf(checkout);
  }

  get #mayWrite(): boolean {
    return this.options.prompt === undefined || reachOf(this.options).write.length > 0;
  }

  /** What to tell the caller at the start. */
  get notices(): string[] {
    return this.checkout.notices;
  }

  get greeting(): string {
    return `Working in the worktree ${this.checkout.id}, at ${this.checkout.path}.`;
  }

  get #cwd(): string {
    const { path, prefix } = this.checkout;
    // An earlier agent may have removed the folder, or put a link in its place.
    const isFit = (folder: string): boolean => existsSync(folder) && leadsInto([path], folder, path);
    return [this.#counterpart("."), resolve(path, prefix)].find(isFit) ?? path;
  }

  #counterpart(given: string): string {
    const { origin, path } = this.checkout;
    const place = resolve(this.options.cwd, given);
    const real = existsSync(place) ? realpathSync.native(place) : place;
    return isInside(origin, real) ? join(path, relative(origin, real)) : real;
  }

  /** Paths inside the repository lead to their counterparts in the worktree. All others keep their meaning. */
  moveTurn<T extends Partial<CheckedTurn>>(turn: T): T {
    const { allow, attachments } = turn;
    const moved = { ...turn };
    if (typeof allow === "object") {
      const editFolders = allow.editFolders?.map((folder) => this.#counterpart(folder));
      moved.allow = { ...allow, readFolders: this.#both(allow.readFolders), editFolders };
    }
    // An ignored file, such as a log, has no counterpart.
    const attach = (file: string): string => (existsSync(this.#counterpart(file)) ? this.#counterpart(file) : file);
    if (attachments) moved.attachments = attachments.map((item) => (typeof item === "string" ? attach(item) : item));
    return moved;
  }

  move<T extends Options>(options: T): T {
    const { checkout, agent } = this;
    const { sandbox, env } = options;
    const cwd = this.#cwd;
    // A reviewer does not take the place of the author, whose session the caller may want to resume.
    const onTurn = (sessionId: string, prompt: string): void => {
      if (this.isOwn) this.trail?.mark({ worktree: { id: checkout.id, stage: "intact" } });
      if (this.#mayWrite || !checkout.sessionId)
        amend(checkout, { agent, sessionId, task: checkout.task ?? oneLine(prompt) });
    };
    const origin = join(checkout.origin, relative(checkout.path, cwd));
    const place = {
      id: checkout.id,
      origin,
      layers: this.#layers,
      env: variablesIn(checkout, { ...process.env, ...env }),
      onTurn,
    };
    const moved = { ...this.moveTurn(options), cwd, place };
    if (typeof sandbox !== "object") return moved;
    const write = sandbox.write?.map((one) => (one.startsWith("~") ? one : this.#counterpart(one)));
    return { ...moved, sandbox: { ...sandbox, read: this.#both(sandbox.read), hide: this.#both(sandbox.hide), write } };
  }

  #both(paths: string[] | undefined): string[] | undefined {
    return paths?.flatMap((one) =>
      one.startsWith("~") ? one : [this.#counterpart(one), resolve(this.options.cwd, one)],
    );
  }

  /** Commits what a turn has left, however it ended, and adds that to its result. Never rejects. */
  async collect(result: Result, prompt: string): Promise<Result> {
    const { checkout } = this;
    const { id, path, branch, base, gitFolder } = checkout;
    const worktree = { id, path, cwd: this.#cwd, branch, base: base.commit, diff: "" };
    this.#saved = undefined;
    try {
      // An agent that was killed in the middle of a git command leaves its lock.
      await rm(join(gitFolder, "index.lock"), { force: true });
      await assertOnBase(checkout);
      const saved = await save(checkout, `${this.agent}: ${oneLine(prompt, 60)}`);
      const [changes, diff] = await Promise.all([
        changesBetween(gitIn(checkout), this.#tree, saved.tree),
        saved.tree === base.tree ? "" : patchTo(saved.tree, checkout),
      ]);
      [this.#saved, this.#tree] = [saved, saved.tree];
      const changedFiles = [...new Set([...result.changedFiles, ...changes.map((change) => join(path, change.path))])];
      return { ...result, changedFiles, acted: result.acted || changes.length > 0, worktree: { ...worktree, diff } };
    } catch (error) {
      const { message, hint } = toFailure(error);
      const why = [result.error?.message, `The run's changes could not be collected: ${message}`]
        .filter(Boolean)
        .join(" ");
      const where = hint.includes(path) ? hint : `Nothing is lost: the files are in ${path}. ${hint}`;
      return failed({ ...result, acted: true, worktree }, failure("worktree_failed", why, where));
    }
  }

  /** Ends a run: lands it if that was asked for, and removes a worktree that is no longer needed. Never rejects. */
  async finish(result: Result, notify: (text: string) => void): Promise<Result> {
    const { checkout } = this;
    const saved = this.#saved;
    const { worktree, ...rest } = result;
    const outside = result.changedFiles.filter((file) => !isInside(checkout.path, file));
    if (!this.options.apply || !saved || result.status !== "success") {
      const asked = this.options.apply && { applied: false };
      const without = { ...rest, changedFiles: outside, ...asked };
      const isGone = await this.end(result.status === "success" ? without : undefined).catch((error) =>
        notify(`The unchanged worktree ${checkout.path} is still there: ${messageOf(error)}`),
      );
      return isGone ? without : { ...result, ...asked };
    }
    this.#release();
    let landed: string[];
    try {
      landed = await applyTree(checkout, saved.tree).catch(failingAs("Cannot apply the changes"));
    } catch (error) {
      return failed({ ...result, applied: false }, toFailure(error));
    }
    // Before a crash, some or all may have landed already.
    const inside = this.#isContinued ? result.changedFiles.filter((file) => !outside.includes(file)) : [];
    const earlier = inside.map((file) => join(checkout.origin, relative(checkout.path, file)));
    const applied = { applied: true, changedFiles: [...new Set([...outside, ...landed, ...earlier])] };
    try {
      const unseen = await unseenFiles(checkout);
      const written = new Set(result.changedFiles);
      const [work] = [
        ...unseen.inSubmodules,
        ...unseen.ignored.filter((name) => written.has(join(checkout.path, name))),
      ];
      if (work) throw new Error(`git does not take in ${work}, so that was not applied.`);
      if (countUsers(checkout) > 0) throw new Error("another run is using it.");
      const { notice } = await rescue(checkout, saved, unseen);
      await this.#remove({ ...rest, ...applied });
      if (notice) notify(notice);
      return { ...rest, ...applied };
    } catch (error) {
      notify(`The worktree ${checkout.id} is kept: ${messageOf(error)}`);
      return { ...result, ...applied };
    }
  }

  /** Resolves with whether the worktree is gone, as one is that was made for this stay and holds no work of any kind. */
  async end(result?: Result): Promise<boolean> {
    const { checkout } = this;
    this.#release();
    if (!this.isOwn || !this.#saved || countUsers(checkout) > 0 || !existsSync(checkout.gitFolder)) return false;
    // A session's files may have changed since its last turn.
    const saved = this.options.prompt === undefined ? await save(checkout, `${this.agent}: last changes`) : this.#saved;
    if (saved.commit !== checkout.base.commit || Object.values(await unseenFiles(checkout)).flat().length > 0)
      return false;
    await this.#remove(result);
    return true;
  }

  /** A task's `result` is stored first, as there would be no place left for it to go on in. */
  async #remove(result: Result | undefined): Promise<void> {
    const { id } = this.checkout;
    this.trail?.mark({ worktree: { id, stage: "changing" }, ...(result && { result }) });
    await removeCheckout(this.checkout);
    this.trail?.mark({ worktree: { id, stage: "gone" } });
  }
}

/** The worktree that the task has worked in, or a new one. That gets its forerunner's path, as agents find sessions by it. */
async function ownCheckout(order: Order, trail: Trail | undefined): Promise<Checkout> {
  const { worktree, sessionId, acted } = trail?.at ?? {};
  const { id = order.id, stage } = worktree ?? {};
  const found = id && stage !== "changing" && (await findCheckouts(order.cwd, id))[0];
  if (stage === "intact") {
    if (found) return found;
    if (sessionId && acted)
      throw new SubagentError("resume_failed", `Its worktree ${id} is not in this repository.`, "");
  }
  if (id && stage === "changing") await sweep(id, order.cwd);
  const name = !id || found || stage === "intact" ? randomId() : id;
  trail?.mark({ worktree: { id: name, stage: "changing" } });
  return createCheckout({ ...order, id: name });
}
