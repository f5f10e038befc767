import type { ToolFacts } from "../../acpclient/adapter.js";

/** The facts of a call to an MCP tool. Its kind is the server's own claim, so it is not believed. */
export function mcpTool(server: unknown, tool: unknown): ToolFacts | undefined {
  if (typeof server !== "string" || typeof tool !== "string") return undefined;
  return { kind: "other", mcpTool: `${server}/${tool}` };
}
