// Gives the change of a task that named a repository the form that a run on this machine would have left.
import { join } from "node:path";
import { failure, messageOf } from "../acpclient/errors.js";
import { fingerprint } from "../acpclient/fingerprint.js";
import { inHome } from "../acpclient/paths.js";
import { writePrivateFile } from "../acpclient/private-file.js";
import { failed, type Result } from "../acpclient/result.js";
import { quoteForSh } from "../acpclient/text.js";
import type { Trail } from "../acpclient/turn/trail.js";
import { Git } from "../worktree/git.js";
import { Stay } from "../worktree/stay.js";
import type { Change, RemoteResult, RemoteTask } from "./contract.js";

const bare = (address: string): string => address.replace(/^file:\/\/|(\.git)?\/*$/g, "");

/** In a clone of the repository the change becomes a worktree, or lands. Anywhere else it becomes a patch file. */
export async function receive(
  remote: RemoteResult,
  task: RemoteTask,
  cwd: string,
  trail: Trail,
): Promise<RemoteResult> {
  const { change, ...fields } = remote;
  const { agent, prompt, apply } = task;
  if (!change?.diff) return task.repository && apply ? { ...remote, applied: !remote.error } : remote;
  const notices = [...remote.notices];
  let stay: Stay | undefined;
  try {
    await fetchBase(change, new Git(cwd));
    // What an earlier try has brought stays as it is.
    if (trail.at.worktree?.stage === "intact") trail.mark({ worktree: null });
    const options = { cwd, prompt, apply, sandbox: false, worktree: { base: change.base, dependencies: false } };
    stay = (await Stay.begin(agent, options, new AbortController().signal, trail)) as Stay;
    await stay.takeIn(change.diff);
    const collected = await stay.collect({ ...fields, changedFiles: [] } as Result, prompt);
    const finished = await stay.finish(collected, (text) => notices.push(text));
    if (finished.worktree) trail.mark({ worktree: { id: finished.worktree.id, stage: "intact" } });
    return { ...finished, notices };
  } catch (error) {
    await stay?.end().catch(() => {});
    const file = join(inHome(process.env, ".local/share/acp-subagents/patches"), `${fingerprint(change)}.patch`);
    writePrivateFile(file, change.diff);
    const why = `The change is in a patch file only: ${messageOf(error)}`;
    const how = `In a clone, on the commit ${change.base}, run: git apply ${quoteForSh(file)}`;
    if (!apply || remote.error) return { ...remote, notices: [...notices, `${why} ${how}`] };
    return failed({ ...remote, applied: false }, failure("worktree_failed", why, how));
  }
}

/** Only from one of the folder's own remotes, or the change could land in a repository that has nothing to do with it. */
async function fetchBase({ repository, base }: Change, git: Git): Promise<void> {
  if (
    await git.text("cat-file", "-e", `${base}^{commit}`).then(
      () => true,
      () => false,
    )
  )
    return;
  const remotes = await git.list("config", "-z", "--get-regexp", "^remote\\..*\\.url$").catch(() => []);
  const url = remotes.map((entry) => entry.replace(/^.*\n/, "")).find((one) => bare(one) === bare(repository));
  if (!url) throw new Error(`this folder is no clone of ${repository}, or lacks its commit.`);
  await git.text("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--end-of-options", url, base);
}
