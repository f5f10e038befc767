import type { Command } from "commander";
import type { Request } from "../index.js";
import { collect, parseNumber } from "./arguments.js";

/** The flags that go for every task of a command. */
export interface WorkFlags {
  worktreeCopy?: string[];
  worktreeSetup?: string;
  checkCommand?: string;
  checkRetries?: number;
}

export interface WorktreeFlags extends WorkFlags {
  worktree?: boolean;
  worktreeBase?: string;
  apply?: boolean;
}

export function addWorkOptions(command: Command): Command {
  return command
    .optionsGroup("Worktree and check:")
    .option(
      "--worktree-copy <pattern>",
      "copy these ignored files into a new worktree, such as .env (repeatable)",
      collect,
    )
    .option("--worktree-setup <line>", "run this in a new worktree first")
    .option("--check-command <line>", "must pass when the agent is done; a failure goes back to the agent")
    .option("--check-retries <count>", "how often it goes back (default: 2)", parseNumber)
    .optionsGroup("Options:");
}

export function addWorktreeOptions(command: Command): Command {
  command
    .optionsGroup("Worktree and check:")
    .option("--worktree", "work in a new git worktree and branch")
    .option("--apply", "the same, and after a success merge the changes into your files and remove it")
    .option("--worktree-base <commit>", "start it from this branch, tag or commit, not from your files as they are");
  return addWorkOptions(command);
}

export function workOf(flags: WorktreeFlags): Pick<Request, "worktree" | "apply" | "check" | "checkRetries"> {
  const options = { base: flags.worktreeBase, copy: flags.worktreeCopy, setup: flags.worktreeSetup };
  const worktree = Object.values(options).some((value) => value !== undefined) ? options : flags.worktree;
  return { worktree, apply: flags.apply, check: flags.checkCommand, checkRetries: flags.checkRetries };
}
