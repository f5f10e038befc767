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

/**
 * The same for a name in which an agent has joined server and tool by `separator`. The longest of the session's
 * `servers` that fits is the one. Any other is taken to end at the first separator.
 */
export function mcpToolNamed(name: string, separator: string, servers: string[] = []): ToolFacts | undefined {
  const prefixOf = (server: string): string => server.replace(/[^\w-]/g, "_") + separator;
  const [server = name.split(separator)[0] as string] = servers
    .filter((one) => name.startsWith(prefixOf(one)))
    .sort((first, second) => second.length - first.length);
  const tool = name.slice(prefixOf(server).length);
  return server && tool ? mcpTool(server, tool) : undefined;
}

/** Where a search looks. A glob can lead out of the folder that it starts in. */
export function searchedPaths(path: unknown, glob?: unknown): string[] {
  const [folder, pattern] = [asString(path) || ".", asString(glob)];
  return pattern ? [folder, /^(~|\w:)?[/\\]/.test(pattern) ? pattern : `${folder}/${pattern}`] : [folder];
}
