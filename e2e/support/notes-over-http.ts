import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { notesServer } from "./notes.mjs";

/** Serves the notes server on loopback. */
export async function notesOverHttp(file: string) {
  const handler = createMcpHandler(() => notesServer(file));
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === "POST" ? await buffer(incoming) : undefined;
    const response = await handler.fetch(new Request(url, { method, headers: headers as any, body }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers));
    for await (const chunk of response.body ?? []) outgoing.write(chunk);
    outgoing.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  return { url, close: () => server.close().closeAllConnections() };
}
