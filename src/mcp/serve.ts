import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { checkBounds } from "../ceiling/ceiling.js";
import { createPool, type Pool, SubagentError } from "../index.js";
import { log } from "../log.js";
import { LongTexts } from "./long-texts.js";
import { Runs } from "./runs.js";
import { createServer, type ToolsOptions } from "./tools.js";

export interface ServeOptions extends ToolsOptions {
  /** Names of agents to keep a process ready for. */
  warm: string[];
  signal: AbortSignal;
}

/** A person may read and type for a long while between two delegations. */
const WARM_IDLE_MS = 3_600_000;

/** Serves the tools on stdin and stdout until the host leaves or `signal` aborts. Resolves once no agent is left. */
export async function serve(options: ServeOptions): Promise<void> {
  const { ceiling, settings, signal } = options;
  checkBounds(options);
  const { env, sandbox, trust } = settings;
  const pool = createPool({ ...options.limits, warmIdleMs: WARM_IDLE_MS });
  for (const agent of options.warm.map((name) => ceiling.agent(name))) {
    pool
      .warm(agent, { cwd: ceiling.folder(), env, sandbox, trust, allow: ceiling.allow() })
      .catch((error) => log(`--warm: ${error.message}`));
  }
  if (process.stdin.isTTY) log("Waiting for an MCP host on stdin. See `subagent mcp --help`; Ctrl-C ends this.");

  const texts = new LongTexts();
  const runs = new Runs(pool.background, texts, options);
  const transport = new StdioServerTransport();
  const connection = serveStdio(() => createServer(runs, texts, options), {
    transport,
    onerror: (error) => log(error.message),
  });
  await new Promise<void>((resolve) => {
    // `serveStdio` has no event for its end, and has set the transport's one listener.
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    signal.addEventListener("abort", () => resolve());
  });
  const brokeOff = !signal.aborted && process.stdin.readable;
  await connection.close();
  await pool.close();
  await logUnclaimedWork(pool);
  process.stdin.destroy();
  if (brokeOff) {
    const hint = "The cause is logged above. Put large material in a file and name its path.";
    throw new SubagentError("protocol_error", "The connection to the MCP host broke off.", hint);
  }
}

async function logUnclaimedWork({ background }: Pool): Promise<void> {
  for (const { id } of background.list()) {
    const worktree = (await background.wait({ id }))?.result.worktree;
    if (worktree)
      log(`Run ${id} left changes in the worktree ${worktree.id}, on branch ${worktree.branch}, in ${worktree.path}.`);
  }
}
