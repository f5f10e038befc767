import { constants, existsSync } from "node:fs";
import { access } from "node:fs/promises";
import { join, resolve } from "node:path";
import { entriesOf, projectTop } from "../acpclient/paths.js";
import type { WorktreeRef } from "../acpclient/request.js";
import { oneLine } from "../acpclient/text.js";
import { invalid } from "../request/check-fields.js";
import { Git } from "./git.js";
import { type Checkout, commonFolderOf, gitFolderOf, gitFoldersIn, readCheckout, worktreesHome } from "./record.js";

/** The worktree of ours that holds `folder`, if any. Seen from inside a sandbox, it is a folder like any other. */
export async function checkoutAround(folder: string): Promise<Checkout | undefined> {
  const top = projectTop(folder);
  const gitFolder = gitFolderOf(top);
  const isOpen =
    gitFolder &&
    (await access(gitFolder, constants.W_OK).then(
      () => true,
      () => false,
    ));
  const checkout = isOpen && (await readCheckout(gitFolder));
  return checkout && checkout.path === top ? checkout : undefined;
}

async function gitFoldersAround(cwd: string): Promise<string[]> {
  const common = await new Git(cwd).text("rev-parse", "--git-common-dir").catch(() => "");
  return common ? gitFoldersIn(resolve(cwd, common)) : [];
}

/** Of every repository that has one in the folder for worktrees. */
function allGitFolders(): string[] {
  const home = worktreesHome();
  const gitFolders = entriesOf(home).flatMap(({ name }) => gitFolderOf(join(home, name)) ?? []);
  return [...new Set(gitFolders.map((gitFolder) => commonFolderOf({ gitFolder })))].flatMap(gitFoldersIn);
}

/** Those of the repository that holds `cwd`, or else all. The oldest comes first. With an `id`, no other is read. */
export async function findCheckouts(cwd?: string, id?: string): Promise<Checkout[]> {
  const found: Checkout[] = [];
  for (const gitFolder of cwd === undefined ? allGitFolders() : await gitFoldersAround(cwd)) {
    const checkout = (id === undefined || gitFolder.endsWith(`-${id}`)) && (await readCheckout(gitFolder));
    if (checkout) found.push(checkout);
  }
  return found.sort((first, second) => first.createdAt.localeCompare(second.createdAt));
}

export async function findCheckout({ id, path }: WorktreeRef, cwd: string): Promise<Checkout> {
  const named = path !== undefined && existsSync(path) ? await checkoutAround(path) : undefined;
  if (named && (id === undefined || named.id === id)) return named;
  const isIt = (gitFolder: string): boolean => gitFolder.endsWith(`-${id}`);
  const gitFolder = allGitFolders().find(isIt) ?? (await gitFoldersAround(cwd)).find(isIt);
  const checkout = gitFolder && (await readCheckout(gitFolder));
  if (checkout && checkout.id === id) return checkout;
  const hint = "It may have been applied and removed, or discarded. `listWorktrees` gives those that exist.";
  throw invalid(`There is no worktree ${oneLine(id ?? path)}.`, hint);
}
