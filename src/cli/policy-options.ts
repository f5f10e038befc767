import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { Level, Rules } from "../index.js";
import { collect } from "./arguments.js";

export interface PolicyFlags {
  allow: Level;
  allowCommand?: string[];
  allowRead?: string[];
  allowEdit?: string[];
  allowFetch?: boolean;
  allowMcp?: string[];
}

/** Declares the flags that make up `allow`. */
export function addPolicyOptions(command: Command): Command {
  const levels = "read: read inside the folder; edit: also edit there; all: everything";
  return command
    .optionsGroup("Permissions:")
    .addOption(new Option("--allow <level>", levels).choices(["read", "edit", "all"]).default("read"))
    .option("--allow-command <line>", 'also run this exact command; "npm test *" takes arguments (repeatable)', collect)
    .option("--allow-read <folder>", "also read in this folder (repeatable)", collect)
    .option("--allow-edit <folder>", "also edit in this folder (repeatable)", collect)
    .option("--allow-fetch", "also fetch and search the web")
    .option("--allow-mcp <server/tool>", "also call this MCP tool, or server/* (repeatable)", collect)
    .optionsGroup("Options:");
}

export function rulesOf(flags: PolicyFlags): Rules {
  return {
    level: flags.allow,
    commands: flags.allowCommand,
    readFolders: flags.allowRead?.map((folder) => resolve(folder)),
    editFolders: flags.allowEdit?.map((folder) => resolve(folder)),
    fetch: flags.allowFetch,
    mcpTools: flags.allowMcp,
  };
}
