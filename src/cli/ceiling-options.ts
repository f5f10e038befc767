import type { Command } from "commander";
import type { Bounds } from "../ceiling/ceiling.js";
import { custom } from "../index.js";
import { processOptionsOf } from "./agent-options.js";
import { collect } from "./arguments.js";
import { addPolicyOptions, type PolicyFlags, rulesOf, wallsOf } from "./policy-options.js";
import { addPoolOptions, type PoolFlags, poolOptionsOf, taskLimitsOf } from "./pool-options.js";
import { addWorkOptions, type WorkFlags, workOf } from "./worktree-options.js";

export interface CeilingFlags extends PoolFlags, PolicyFlags, WorkFlags {
  folder?: string[];
  agent?: string[];
  command?: string;
  env?: string[];
}

/** Declares the flags by which whoever starts `mcp` or `worker` says what its callers may ask for. */
export function addCeilingOptions(command: Command): Command {
  command
    .option("--folder <folder>", "subagents may work in or below this folder (repeatable; default: this one)", collect)
    .option("--agent <name>", "offer only this agent (repeatable; default: all)", collect)
    .option("--command <line>", 'also offer the agent custom, started as in "my-agent --acp"')
    .option("--env <name[=value]>", "set a variable or pass on a withheld key, for every agent (repeatable)", collect);
  return addPolicyOptions(addWorkOptions(addPoolOptions(command)));
}

export async function boundsOf(flags: CeilingFlags): Promise<Bounds> {
  const [{ Ceiling }, { offeredAgents }] = await Promise.all([
    import("../ceiling/ceiling.js"),
    import("../ceiling/agents.js"),
  ]);
  const { env } = processOptionsOf(flags);
  const own = flags.command === undefined ? [] : [custom({ command: flags.command })];
  const named = flags.agent?.filter((name) => name !== "custom" || own.length === 0) ?? [undefined];
  const agents = await offeredAgents([...named, ...own], env);
  return {
    ceiling: new Ceiling(agents, flags.folder, rulesOf(flags)),
    settings: { env, ...wallsOf(flags), ...taskLimitsOf(flags) },
    work: workOf(flags),
    limits: poolOptionsOf(flags, [...agents.keys()]),
  };
}
