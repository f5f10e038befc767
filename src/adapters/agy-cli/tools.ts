import type { ToolFacts, Wire } from "../../acpclient/adapter.js";
import type { ToolCall } from "../../acpclient/events.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { mcpTool, mcpToolNamed } from "../shared/tool-facts.js";

/** The arguments by which agy's tools, of either vocabulary, name a file or folder. */
export const PATH_ARGS = ["Path", "TargetFile", "AbsolutePath", "DirectoryPath", "SearchPath", "SearchDirectory"];

export function pathsIn(args: Wire): string[] {
  return PATH_ARGS.flatMap((key) => asString(args[key]) || []);
}

/** Both routes pass agy's own arguments on. A frame that lacks the tool's name has it in its title. */
export function toolFacts(call: ToolCall, _frame: Wire, servers?: string[]): ToolFacts | undefined {
  const args = asWire(call.input);
  const name = call.name ?? /^Run (mcp_[\w.-]+)\??$/.exec(call.title)?.[1];
  if (call.kind === "execute") return { command: asString(args.CommandLine), commandCwd: asString(args.Cwd) };
  const isMcp = name ? name === "call_mcp_tool" : call.title.startsWith("MCP Tool ");
  if (isMcp) return mcpTool(args.ServerName, args.ToolName);
  if (call.kind === "other" && name?.startsWith("mcp_")) return mcpToolNamed(name.slice("mcp_".length), "_", servers);
  return { paths: pathsIn(args) };
}
