import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { failure, messageOf, SubagentError, toFailure } from "../acpclient/errors.js";
import { isInside } from "../acpclient/paths.js";
import type { CheckedRequest } from "../acpclient/request.js";
import { failed, type Result, unstartedResult } from "../acpclient/result.js";
import { oneLine } from "../acpclient/text.js";
import type { TurnIo } from "../acpclient/turn/turn.js";
import { type Checkout, createCheckout, removeCheckout } from "./checkout.js";
import { WITHOUT_REPOSITORY, worktreeError } from "./git.js";
import { saveChanges } from "./save.js";

/** Calls `run` with the request moved into a new worktree, then keeps what it changed, however it ended. */
export async function inWorktree(
  agent: string,
  request: CheckedRequest,
  io: TurnIo,
  run: (request: CheckedRequest) => Promise<Result>,
): Promise<Result> {
  const checkout = await createCheckout(request.cwd, agent, io.signal).catch((error) => {
    if (error instanceof SubagentError) throw error;
    throw worktreeError(`Cannot make a worktree: ${messageOf(error)}`, "Mend that, or run without `worktree`.");
  });
  const { path, cwd, branch, base } = checkout;
  io.events.push({ type: "notice", text: `Working in ${path}, on branch ${branch}.` });
  const result = await run(moveInto(checkout, request)).catch((error) => unstartedResult(agent, toFailure(error)));

  const worktree = { path, cwd, branch, base: base.commit, diff: "" };
  try {
    const changes = await saveChanges(checkout, `${agent}: ${oneLine(request.prompt, 60)}`);
    if (changes) {
      const changedFiles = [...new Set([...result.changedFiles, ...changes.files])];
      return { ...result, changedFiles, acted: true, worktree: { ...worktree, diff: changes.diff } };
    }
  } catch (error) {
    const message = `The run's changes could not be collected: ${messageOf(error)}`;
    const hint = `Nothing is lost: the files are in ${path}. Run \`git diff ${base.commit}\` there.`;
    const reason = failure("worktree_failed", result.error ? `${result.error.message} ${message}` : message, hint);
    return failed({ ...result, acted: true, worktree }, reason);
  }
  await removeCheckout(checkout).catch((error) => {
    const text = `The unchanged worktree ${path} is still there: ${messageOf(error)}`;
    io.events.push({ type: "notice", text });
    result.notices.push(text);
  });
  return { ...result, changedFiles: result.changedFiles.filter((file) => !isInside(path, file)) };
}

/** Paths inside the repository lead to their counterparts in the worktree. All others keep their meaning. */
function moveInto({ repository, path, cwd }: Checkout, request: CheckedRequest): CheckedRequest {
  const { allow, attachments, sandbox } = request;
  const asGiven = (given: string): string => resolve(request.cwd, given);
  const counterpart = (given: string): string => {
    const real = existsSync(asGiven(given)) ? realpathSync.native(asGiven(given)) : asGiven(given);
    return isInside(repository.root, real) ? join(path, relative(repository.root, real)) : real;
  };
  const moved = { ...request, cwd, env: { ...WITHOUT_REPOSITORY, ...request.env } };
  if (typeof allow === "object") {
    const readFolders = allow.readFolders?.flatMap((folder) => [counterpart(folder), asGiven(folder)]);
    moved.allow = { ...allow, readFolders, editFolders: allow.editFolders?.map(counterpart) };
  }
  if (typeof sandbox === "object") {
    const both = (paths: string[] = []): string[] =>
      paths.flatMap((one) => (one.startsWith("~") ? one : [counterpart(one), asGiven(one)]));
    const write = sandbox.write?.map((one) => (one.startsWith("~") ? one : counterpart(one)));
    moved.sandbox = { ...sandbox, read: both(sandbox.read), hide: both(sandbox.hide), write };
  }
  // An ignored file, such as a log, has no counterpart.
  const attach = (file: string): string => (existsSync(counterpart(file)) ? counterpart(file) : file);
  if (attachments) moved.attachments = attachments.map((item) => (typeof item === "string" ? attach(item) : item));
  return moved;
}
