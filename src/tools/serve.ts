import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { fromMcpServer } from "@agentclientprotocol/sdk/experimental/mcp-server";
import { type CallToolResult, createMcpHandler, Server, type ServerContext } from "@modelcontextprotocol/server";
import { messageOf } from "../acpclient/errors.js";
import { IDENTITY } from "../acpclient/identity.js";
import { LIMITS } from "../acpclient/limits.js";
import { type HostTool, TOOL_SERVER, type ToolHost } from "../acpclient/request.js";
import { asString, asWire } from "../acpclient/wire/values.js";

/** Agents give up on a call that shows no progress, some after a minute. */
const PROGRESS_MS = 10_000;

/** Serves tools over ACP, and on loopback to whoever has this session's secret. */
export async function serveTools(tools: HostTool[]): Promise<ToolHost> {
  const listed = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  // The SDK takes a new server for each request.
  const newServer = (): Server => {
    const server = new Server(IDENTITY, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: listed as never }));
    server.setRequestHandler("tools/call", ({ params }, context) => call(params.name, params.arguments, context));
    return server;
  };

  async function call(name: string, input: unknown, { mcpReq }: ServerContext): Promise<CallToolResult> {
    const progressToken = mcpReq._meta?.progressToken;
    let progress = 0;
    const showProgress = (): void => {
      if (progressToken === undefined) return;
      mcpReq
        .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress } })
        .catch(() => {});
    };
    const timer = setInterval(showProgress, PROGRESS_MS).unref();
    try {
      const tool = tools.find((one) => one.name === name);
      if (!tool) throw new Error(`There is no tool "${name}".`);
      const value = await host.attend((context) => tool.call(input ?? {}, context), mcpReq.signal);
      return { content: [{ type: "text", text: asString(value) ?? JSON.stringify(value) ?? "Done." }] };
    } catch (error) {
      return { content: [{ type: "text", text: messageOf(error) }], isError: true };
    } finally {
      clearInterval(timer);
    }
  }

  const overHttp = createMcpHandler(newServer, { maxRequestBodySize: LIMITS.frame });
  const overAcp = fromMcpServer(newServer);
  const authorization = `Bearer ${randomBytes(24).toString("base64url")}`;

  async function answer(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const { method, headers } = incoming;
    const [given, wanted] = [Buffer.from(headers.authorization ?? ""), Buffer.from(authorization)];
    if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) return void outgoing.writeHead(403).end();
    const hungUp = new AbortController();
    outgoing.on("close", () => outgoing.writableEnded || hungUp.abort());
    const body = method === "POST" ? await buffer(incoming) : undefined;
    const init = { method, headers: headers as Record<string, string>, body, signal: hungUp.signal };
    const response = await overHttp.fetch(new Request(host.server.url, init));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    for await (const chunk of response.body ?? []) outgoing.write(chunk);
    outgoing.end();
  }

  const listener = createServer({ noDelay: true }, (incoming, outgoing) => {
    answer(incoming, outgoing).catch(() => outgoing.destroy());
  });
  listener.unref().on("connection", (socket) => socket.unref());
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`;

  const host: ToolHost = {
    server: { name: TOOL_SERVER, url, headers: { Authorization: authorization } },
    attend: () => Promise.reject(new Error("No turn is under way.")),
    async answer({ serverId, requestId, method, params }, signal, notify) {
      const meta = asWire(asWire(params)._meta);
      const outcome = overAcp.handler({
        serverId: TOOL_SERVER,
        requestId: String(requestId),
        method: String(method),
        params: asWire(params),
        protocolVersion: String(meta["io.modelcontextprotocol/protocolVersion"]),
        clientCapabilities: asWire(meta["io.modelcontextprotocol/clientCapabilities"]),
        clientInfo: undefined,
        sessionId: undefined,
        toolCallId: undefined,
        envelopeMeta: undefined,
        signal,
        notify: async (name, told) => notify({ serverId, requestId, method: name, params: told }),
      });
      // It throws when the agent takes its request back.
      return Promise.resolve(outcome).catch((error) => ({ error: { code: -32603, message: messageOf(error) } }));
    },
    close() {
      listener.close().closeAllConnections();
      for (const handler of [overHttp, overAcp]) handler.close().catch(() => {});
    },
  };
  return host;
}
