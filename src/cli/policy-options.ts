import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { LEVELS, type Level, type ProcessOptions, type Rules, SubagentError } from "../index.js";
import { collect } from "./arguments.js";

export interface PolicyFlags {
  allow: Level;
  allowCommand?: string[];
  allowReview?: boolean;
  allowRead?: string[];
  allowEdit?: string[];
  allowFetch?: boolean;
  allowMcp?: string[];
  sandbox?: boolean;
  sandboxRead?: string[];
  sandboxWrite?: string[];
  sandboxHide?: string[];
  sandboxNetwork?: string[];
  trust?: boolean;
}

/** Declares the flags that make up `allow`, `sandbox` and `trust`. */
export function addPolicyOptions(command: Command): Command {
  const levels =
    "read: read inside the folder; edit: also edit there; workspace: also any command, in the sandbox; all: everything";
  return command
    .optionsGroup("Permissions:")
    .addOption(new Option("--allow <level>", levels).choices(LEVELS).default("read"))
    .option("--allow-command <line>", 'also run this exact command; "npm test *" takes arguments (repeatable)', collect)
    .option("--allow-review", "also run commands that only look, such as git diff, git log and rg")
    .option("--allow-read <folder>", "also read in this folder (repeatable)", collect)
    .option("--allow-edit <folder>", "also edit in this folder (repeatable)", collect)
    .option("--allow-fetch", "also fetch and search the web")
    .option("--allow-mcp <server/tool>", "also call this MCP tool, or server/* (repeatable)", collect)
    .option("--trust", "let the project's own settings and hooks apply")
    .optionsGroup("Sandbox (on below --allow all, where the system has one):")
    .option("--sandbox", "fail rather than run without one")
    .option("--no-sandbox", "run without one")
    .option("--sandbox-read <path>", "show this although it would be hidden (repeatable)", collect)
    .option("--sandbox-write <path>", "let this be changed (repeatable)", collect)
    .option("--sandbox-hide <path>", "keep this out of sight (repeatable)", collect)
    .option(
      "--sandbox-network <hosts>",
      'reach only these, as in "a.com,*.b.com" or "none", and the agent\'s service (repeatable)',
      collect,
    )
    .optionsGroup("Options:");
}

export function wallsOf(flags: PolicyFlags): Pick<ProcessOptions, "sandbox" | "trust"> {
  const { sandbox, trust } = flags;
  const [read, write, hide] = [flags.sandboxRead, flags.sandboxWrite, flags.sandboxHide].map((paths) =>
    paths?.map((path) => (path.startsWith("~") ? path : resolve(path))),
  );
  const network = flags.sandboxNetwork
    ?.flatMap((hosts) => hosts.split(/[\s,]+/))
    .filter((host) => host && host !== "none");
  if (!(read || write || hide || network)) return { sandbox, trust };
  if (sandbox !== false) return { sandbox: { read, write, hide, network }, trust };
  throw new SubagentError(
    "invalid_request",
    "--no-sandbox does not go with the other --sandbox flags.",
    "Keep one or the other.",
  );
}

export function rulesOf(flags: PolicyFlags): Rules {
  return {
    level: flags.allow,
    commands: flags.allowCommand,
    review: flags.allowReview,
    readFolders: flags.allowRead?.map((folder) => resolve(folder)),
    editFolders: flags.allowEdit?.map((folder) => resolve(folder)),
    fetch: flags.allowFetch,
    mcpTools: flags.allowMcp,
  };
}
