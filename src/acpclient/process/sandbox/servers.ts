import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { join } from "node:path";
import type { Site } from "../../adapter.js";
import { programCommand } from "../../programs.js";
import type { McpServer } from "../../request.js";
import { LineSplitter } from "../../wire/lines.js";
import { type Supervised, supervise } from "../supervise.js";

const LOG_LINE_LENGTH = 4096;

/**
 * The caller's own MCP servers. They run outside the walls, where their files and keys are, and the agent gets a relay.
 * Each starts before the agent can change a file, and takes one connection, so that no command can call it past the policy.
 */
export class Servers {
  readonly #running: { listener: Server; child: Promise<Supervised | undefined> }[] = [];
  #isClosed = false;

  constructor(
    private readonly site: Site,
    private readonly scratch: string,
    private readonly log: (line: string) => void,
  ) {}

  /** Starts a server that has a command, and returns what the agent is to be given. */
  async relay(server: McpServer): Promise<McpServer> {
    if (!("command" in server) || this.#isClosed) return server;
    const { cwd, env } = this.site;
    const socket = join(this.scratch, `mcp${this.#running.length}`);
    const listener = createServer({ allowHalfOpen: true }).unref();
    const starting = supervise([server.command, ...(server.args ?? [])], { cwd, env: { ...env, ...server.env } });
    this.#running.push({ listener, child: starting.catch(() => undefined) });
    const child = await starting.catch(() => undefined);
    // The agent then fails to start it too, and reports that in its own way.
    if (!child || this.#isClosed) return server;
    child.unref();
    const lines = new LineSplitter(LOG_LINE_LENGTH, this.log, this.log);
    child.stderr.setEncoding("utf8").on("data", (text: string) => lines.push(text));
    listener.once("connection", (connection) => {
      listener.close();
      connection.unref().on("error", () => {});
      connection.pipe(child.stdin);
      if (child.stdout.readable) child.stdout.pipe(connection);
      else connection.end();
    });
    await once(listener.listen(socket), "listening");
    const [command, relay] = programCommand("relay");
    return { name: server.name, command, args: [relay, socket] };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const { listener } of this.#running) listener.close();
    await Promise.all(this.#running.map(async ({ child }) => (await child)?.stop()));
  }
}
