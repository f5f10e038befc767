import { resolve } from "node:path";
import type { McpServer as WireMcpServer } from "@agentclientprotocol/sdk/unstable";
import which from "which";
import type { Opening, Wire } from "../adapter.js";
import { SubagentError } from "../errors.js";
import { secretsOfServer } from "../outlet/secrets.js";
import { entryAt, isInside, placesOf } from "../paths.js";
import { rulesOf } from "../permissions/policy.js";
import { runsElsewhere } from "../process/sandbox/choose.js";
import type { CheckedSessionOptions, McpServer } from "../request.js";
import type { Connection } from "../wire/connection.js";
import { ReplyError } from "../wire/replies.js";
import { asString, asWire } from "../wire/values.js";

/** Asks the agent for a new session, or for the one in `resume`. `onOpen` gets its id and the reply, in wire order. */
export async function requestSession(
  connection: Connection,
  { cwd, resume, allow, mcpServers = [], toolHost, hostTools = [] }: CheckedSessionOptions,
  opening: Opening,
  onOpen: (id: string, opened: Wire) => void,
): Promise<void> {
  const { adapter, site, servers } = connection.launched;
  connection.outlet.hide(mcpServers.flatMap(secretsOfServer));
  const { loadSession, sessionCapabilities, mcpCapabilities } = connection.capabilities;
  const overAcp = asWire(mcpCapabilities).acp ? toolHost?.server : undefined;
  if (toolHost && !overAcp && (!asWire(mcpCapabilities).http || runsElsewhere(connection.launched.launch.command))) {
    const message = `${adapter.name} cannot be given \`tools\`: it takes no MCP server over ACP, nor over HTTP from this machine.`;
    throw new SubagentError("invalid_request", message, "Leave out `tools`, or use another agent.");
  }
  const { name: reserved } = hostTools.find(({ name }) => adapter.reservedTools?.includes(name)) ?? {};
  if (reserved) {
    throw new SubagentError("invalid_request", `${adapter.name} would drop a tool named ${reserved}.`, "Rename it.");
  }
  for (const server of mcpServers) if (server !== overAcp) check(server, connection);
  const relayed = await Promise.all(mcpServers.map((server) => servers?.relay(server) ?? server));
  const { instructions } = opening;
  const hasField = instructions !== undefined && asWire(sessionCapabilities).systemPrompt;
  const params = {
    cwd,
    additionalDirectories: asWire(sessionCapabilities).additionalDirectories ? furtherFolders(allow, cwd) : undefined,
    mcpServers: relayed.map((server) => (server === overAcp ? inBand(server) : toWire(server))),
    systemPrompt: hasField
      ? { mode: "append" as const, content: [{ type: "text" as const, text: instructions }] }
      : undefined,
    _meta: adapter.sessionMeta?.(
      connection.agentInfo,
      site,
      hasField ? { ...opening, instructions: undefined } : opening,
    ),
  };
  const onReply = (opened?: Wire): void => opened && onOpen(resume ?? String(opened.sessionId), opened);
  if (resume === undefined) {
    if (asString((await connection.request("session/new", params, onReply)).sessionId)) return;
    throw new SubagentError("protocol_error", `${adapter.name} gave the session no id.`, "Check that it speaks ACP 1.");
  }

  // `session/resume` comes first because `session/load` replays the whole history.
  const method = asWire(sessionCapabilities).resume ? "session/resume" : loadSession ? "session/load" : undefined;
  if (!method) {
    const hint = "Keep one session open for all turns, or leave out `resume`.";
    throw new SubagentError("resume_failed", `${adapter.name} cannot resume sessions.`, hint);
  }
  await connection.request(method, { sessionId: resume, ...params }, onReply).catch((error: unknown) => {
    if (!(error instanceof ReplyError) || error.code !== "agent_error") throw error;
    const hint = "Use the agent, folder and HOME that made the session, or leave out `resume` to start afresh.";
    throw new SubagentError("resume_failed", `Could not resume ${resume}. ${error.message}`, hint);
  });
}

/** The folders outside `cwd` that the rules open. */
function furtherFolders(allow: CheckedSessionOptions["allow"], cwd: string): string[] | undefined {
  const { readFolders = [], editFolders = [] } = rulesOf(allow);
  const places = [...readFolders, ...editFolders].flatMap((folder) => placesOf(resolve(cwd, folder), cwd));
  const folders = places.filter((place) => !isInside(cwd, place) && entryAt(place)?.isDirectory());
  return folders.length > 0 ? [...new Set(folders)] : undefined;
}

function check(server: McpServer, connection: Connection): void {
  const { name } = server;
  const { adapter, site } = connection.launched;
  adapter.checkMcpServer?.(server, site);
  if ("command" in server) {
    const { command, env } = server;
    // Not every agent says so. It is no error, as the agent may run on another machine.
    const path = env?.PATH ?? site.env.PATH;
    if (which.sync(/[/\\]/.test(command) ? resolve(site.cwd, command) : command, { path, nothrow: true })) return;
    connection.outlet.notice(`The MCP server "${name}" needs ${command}, which is no program on this machine.`);
  } else if (!asWire(connection.capabilities.mcpCapabilities)[server.type ?? "http"]) {
    const message = `${adapter.name} cannot reach the MCP server "${name}" over ${server.type ?? "http"}.`;
    throw new SubagentError("invalid_request", message, "Give it a server that is started by `command`.");
  }
}

/** MCP over ACP is not in the protocol's stable schema yet. */
function inBand({ name }: McpServer): WireMcpServer {
  return { type: "acp", name, serverId: name } as unknown as WireMcpServer;
}

function toWire(server: McpServer): WireMcpServer {
  const pairs = (values: Record<string, string> = {}): { name: string; value: string }[] =>
    Object.entries(values).map(([name, value]) => ({ name, value }));
  const { name } = server;
  return "command" in server
    ? { name, command: server.command, args: server.args ?? [], env: pairs(server.env) }
    : { name, type: server.type ?? "http", url: server.url, headers: pairs(server.headers) };
}
