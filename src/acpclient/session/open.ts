import type { McpServer as WireMcpServer } from "@agentclientprotocol/sdk";
import type { Wire } from "../adapter.js";
import type { CheckedSessionOptions } from "../check-request.js";
import { SubagentError } from "../errors.js";
import { secretsOfServer } from "../outlet/secrets.js";
import type { McpServer } from "../request.js";
import type { Connection } from "../wire/connection.js";
import { ReplyError } from "../wire/replies.js";
import { asString, asWire } from "../wire/values.js";

/** Asks the agent for a new session, or for the one in `resume`. Returns its id and the agent's reply. */
export async function requestSession(
  connection: Connection,
  { cwd, resume, mcpServers = [] }: CheckedSessionOptions,
): Promise<{ id: string; opened: Wire }> {
  const { adapter } = connection.agent;
  await connection.ready;
  if (mcpServers.length > 0) connection.redactor.add(mcpServers.flatMap(secretsOfServer));
  const params = {
    cwd,
    mcpServers: mcpServers.map((server) => toWire(server, connection)),
    _meta: adapter.sessionMeta?.(connection.agentInfo, connection.host),
  };
  if (resume !== undefined) return { id: resume, opened: await reopen(connection, resume, params) };

  const opened = await connection.request("session/new", params);
  const id = asString(opened.sessionId);
  if (id) return { id, opened };
  throw new SubagentError(
    "protocol_error",
    `${adapter.name} opened a session with no id.`,
    "Check that it speaks ACP 1.",
  );
}

// `session/resume` comes first because `session/load` replays the whole history.
async function reopen(connection: Connection, sessionId: string, params: Wire): Promise<Wire> {
  const { loadSession, sessionCapabilities } = connection.capabilities;
  const canResume = Boolean(asWire(sessionCapabilities).resume);
  if (!canResume && !loadSession) {
    const message = `${connection.agent.adapter.name} cannot resume sessions.`;
    throw new SubagentError("resume_failed", message, "Keep one session open for all turns, or leave out `resume`.");
  }
  try {
    return await connection.request(canResume ? "session/resume" : "session/load", { sessionId, ...params });
  } catch (error) {
    if (!(error instanceof ReplyError) || error.code !== "agent_error") throw error;
    const hint =
      "Use the agent, folder and HOME that made the session, or leave out `resume` (--resume) to start afresh.";
    throw new SubagentError("resume_failed", `Could not resume ${sessionId}. ${error.message}`, hint);
  }
}

function toWire(server: McpServer, connection: Connection): WireMcpServer {
  const pairs = (values: Record<string, string> = {}): { name: string; value: string }[] =>
    Object.entries(values).map(([name, value]) => ({ name, value }));
  const { name } = server;
  const { adapter } = connection.agent;
  adapter.checkMcpServer?.(server, connection.host);
  if ("command" in server) return { name, command: server.command, args: server.args ?? [], env: pairs(server.env) };

  const { type = "http", url } = server;
  if (asWire(connection.capabilities.mcpCapabilities)[type]) return { type, name, url, headers: pairs(server.headers) };
  const message = `${adapter.name} cannot reach the MCP server "${name}" over ${type}.`;
  throw new SubagentError("invalid_request", message, "Give it a server that is started by `command`.");
}
