import type { Command } from "commander";
import { IDENTITY } from "../../acpclient/identity.js";
import { collect, parseDuration } from "../arguments.js";
import { addCeilingOptions, boundsOf, type CeilingFlags } from "../ceiling-options.js";
import { interruptSignal } from "../interrupt.js";
import { addStartAhead } from "../pool-options.js";

interface Flags extends CeilingFlags {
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
    .option("--warm <agent>", "keep a started process of this agent ready (repeatable)", collect)
    .option("--max-wait <duration>", "how long a call waits before it returns a run id (default: 50s)", parseDuration);
  addStartAhead(addCeilingOptions(command)).addHelpText("after", EXAMPLES).action(serveTools);
}

async function serveTools(flags: Flags): Promise<void> {
  const [{ serve }, bounds] = await Promise.all([import("../../mcp/serve.js"), boundsOf(flags)]);
  await serve({
    ...bounds,
    identity: IDENTITY,
    warm: flags.warm ?? [],
    maxWaitMs: flags.maxWait ?? MAX_WAIT_MS,
    signal: interruptSignal(),
  });
}
