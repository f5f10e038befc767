import type { Command } from "commander";
import { IDENTITY } from "../../acpclient/identity.js";
import { processOptionsOf } from "../agent-options.js";
import { collect, parseDuration } from "../arguments.js";
import { interruptSignal } from "../interrupt.js";
import { addPolicyOptions, type PolicyFlags, rulesOf, wallsOf } from "../policy-options.js";
import { addPoolOptions, type PoolFlags, poolOptionsOf, taskLimitsOf } from "../pool-options.js";
import { addWorkOptions, type WorkFlags, workOf } from "../worktree-options.js";

interface Flags extends PoolFlags, PolicyFlags, WorkFlags {
  folder?: string[];
  agent?: string[];
  command?: string;
  env?: string[];
  warm?: string[];
  maxWait?: number;
}

/** Many hosts give up on a call after a minute, progress or not, and their cancel would stop the run. */
const MAX_WAIT_MS = 50_000;

const EXAMPLES = `
An MCP host starts this command. The folders, agents and permissions given here are a ceiling:
the host's model may ask for less, never for more.

Examples:
  claude mcp add subagents -- subagent mcp --allow edit --allow-command "npm test"
  {"mcpServers": {"subagents": {"command": "subagent", "args": ["mcp", "--folder", "/path/to/project"]}}}`;

export function register(program: Command): void {
  const command = program
    .command("mcp")
    .description("offer the agents as MCP tools over stdio")
    .option("--folder <folder>", "subagents may work in or below this folder (repeatable; default: this one)", collect)
    .option("--agent <name>", "offer only this agent (repeatable; default: all)", collect)
    .option("--command <line>", 'also offer the agent custom, started as in "my-agent --acp"')
    .option("--env <name[=value]>", "set a variable or pass on a withheld key, for every agent (repeatable)", collect)
    .option("--warm <agent>", "keep a started process of this agent ready (repeatable)", collect)
    .option("--max-wait <duration>", "how long a call waits before it returns a run id (default: 50s)", parseDuration);
  addPolicyOptions(addWorkOptions(addPoolOptions(command)))
    .addHelpText("after", EXAMPLES)
    .action(serveTools);
}

async function serveTools(flags: Flags): Promise<void> {
  const [{ serve }, { Ceiling }, { offeredAgents }] = await Promise.all([
    import("../../mcp/serve.js"),
    import("../../mcp/ceiling.js"),
    import("../../mcp/agents.js"),
  ]);
  const { env } = processOptionsOf(flags);
  const agents = await offeredAgents(flags.agent, flags.command, env);
  await serve({
    identity: IDENTITY,
    ceiling: new Ceiling(agents, flags.folder, rulesOf(flags)),
    settings: { env, ...wallsOf(flags), ...taskLimitsOf(flags) },
    work: workOf(flags),
    limits: poolOptionsOf(flags, [...agents.keys()]),
    warm: flags.warm ?? [],
    maxWaitMs: flags.maxWait ?? MAX_WAIT_MS,
    signal: interruptSignal(),
  });
}
