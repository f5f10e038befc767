import type { ToolFacts, Wire } from "../../acpclient/adapter.js";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";

/** The text that a tool frame shows first. */
export function firstText(frame: Wire): string | undefined {
  return asString(asWire(asWires(frame.content)[0]?.content).text);
}

/** The facts of a call to an MCP tool. Its kind is the server's own claim, so it is not believed. */
export function mcpTool(server: unknown, tool: unknown): ToolFacts | undefined {
  if (typeof server !== "string" || typeof tool !== "string") return undefined;
  return { kind: "other", mcpTool: `${server}/${tool}` };
}
