import type { ToolFacts, Wire } from "../../acpclient/adapter.js";
import type { ToolCall } from "../../acpclient/events.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { mcpTool } from "../shared/tool-facts.js";

/** The arguments by which agy's tools, of either vocabulary, name a file or folder. */
export const PATH_ARGS = ["Path", "TargetFile", "AbsolutePath", "DirectoryPath", "SearchPath", "SearchDirectory"];

export function pathsIn(args: Wire): string[] {
  return PATH_ARGS.flatMap((key) => asString(args[key]) || []);
}

/** Both routes pass agy's own arguments on. The bridge also sends the tool's name; `agy acp` has only a title. */
export function toolFacts(call: ToolCall, frame: Wire): ToolFacts | undefined {
  const args = asWire(call.input);
  if (call.kind === "execute") return { command: asString(args.CommandLine), commandCwd: asString(args.Cwd) };
  const isMcp = frame.name ? frame.name === "call_mcp_tool" : call.title.startsWith("MCP Tool ");
  if (isMcp) return mcpTool(args.ServerName, args.ToolName);
  return { paths: pathsIn(args) };
}
