import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { run } from "acp-subagents";
import { type Step, scriptedAgent } from "acp-subagents/testing";
import { sandbox } from "../support/sandbox.js";

/** Git as a shell command, with an identity that the sandbox's HOME does not have. */
export const GIT = "git -c user.name=Test -c user.email=test@example.invalid";

export const task = (cwd, more = {}) => ({ prompt: "Work", cwd, worktree: true, allow: "all" as const, ...more });
export const work = (cwd, steps: Step[], more = {}) => run(scriptedAgent([...steps, "ok"]), task(cwd, more));
export const read = (...path) => readFileSync(join(...path), "utf8");
export const kept = (result) => result.worktree ?? assert.fail(JSON.stringify(result));

/** A new repository whose first commit holds `files`. With none, it has no commit. */
export function repository(files: Record<string, string | Buffer> = { "a.txt": "one\n" }, cwd = sandbox().cwd) {
  const git = (...args: string[]) =>
    execFileSync("git", [...GIT.split(" ").slice(1), ...args], { cwd, encoding: "utf8", stdio: "pipe" }).trimEnd();
  const write = (entries: typeof files) => {
    for (const [name, content] of Object.entries(entries)) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(join(cwd, name), content);
    }
  };
  git("init", "--initial-branch=main");
  write(files);
  if (Object.keys(files).length > 0) {
    git("add", "--all");
    git("commit", "--message=First");
  }
  return {
    cwd,
    git,
    write,
    apply: (patch: string) => execFileSync("git", ["apply"], { cwd, input: patch, stdio: "pipe" }),
    branches: () => git("branch", "--format=%(refname:short)").split("\n"),
    worktreeCount: () => git("worktree", "list").split("\n").length,
  };
}
