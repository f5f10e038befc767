import type { Wire } from "../../acpclient/adapter.js";
import { asWire, asWires } from "../../acpclient/wire/values.js";
import type { Exchange } from "./exchange.js";
import type { Effect } from "./tools.js";

const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

let requests = 0;

/** Calls one of the host's tools in the way that the session was given them. */
export async function callHostTool({ mcp, input }: { mcp: string; input?: Wire }, exchange: Exchange): Promise<Effect> {
  const [name, tool] = mcp.split("/");
  const { session } = exchange;
  const server = asWires(session?.opened.mcpServers).find((one) => one.name === name);
  if (!server || !session) return { status: "failed", output: `There is no server ${name}.` };
  const params = { name: tool, arguments: input };
  const { result, error } = await (server.type === "acp" ? overAcp : overHttp)(server, params, exchange);
  const { content, isError } = asWire(result);
  const output = String(asWires(content)[0]?.text ?? asWire(error).message);
  session.settings.toolOutput = output;
  return { status: error || isError ? "failed" : "completed", output };
}

async function overAcp({ serverId }: Wire, params: Wire, exchange: Exchange): Promise<Wire> {
  const message = {
    serverId,
    requestId: String(++requests),
    method: "tools/call",
    params: { ...params, _meta: MODERN },
  };
  const { result, error } = await exchange.ask("mcp/message", message);
  return error ? { error } : asWire(result);
}

async function overHttp({ url, headers }: Wire, params: Wire, { signal }: Exchange): Promise<Wire> {
  const response = await fetch(String(url), {
    method: "POST",
    headers: {
      ...Object.fromEntries(asWires(headers).map(({ name, value }) => [name, value])),
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: ++requests, method: "tools/call", params }),
    signal,
  });
  // The reply is JSON, or the last event of a stream.
  const text = await response.text();
  return JSON.parse(text.slice(text.lastIndexOf("\ndata: ") + 1).replace(/^data: /, ""));
}
