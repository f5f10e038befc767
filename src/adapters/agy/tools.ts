import type { ToolFacts, Wire } from "../../acpclient/adapter.js";
import type { ToolCall } from "../../acpclient/events.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { mcpTool } from "../shared/tool-facts.js";

const NEVER_EXECUTED = "Tool call was approved but never executed.";

export function amendTool(frame: Wire): Wire | undefined {
  // An approved edit runs under a new id. The approved id is then closed as failed, although the file was written.
  if (frame.status === "failed" && frame.rawOutput === NEVER_EXECUTED) {
    return { sessionUpdate: frame.sessionUpdate, toolCallId: frame.toolCallId, status: "completed" };
  }
  const input = asWire(frame.rawInput);
  const path = asString(input.TargetFile ?? input.file_path ?? input.AbsolutePath ?? input.absolute_path);
  const output = asString(asWire(frame.rawOutput).combinedOutput);
  const located = Array.isArray(frame.locations) && frame.locations.length > 0;
  return {
    ...frame,
    ...(path && !located && !asWire(frame._meta).mcp && { locations: [{ path }] }),
    ...(output !== undefined && { rawOutput: output }),
  };
}

export function toolFacts(call: ToolCall, frame: Wire): ToolFacts | undefined {
  const { server, tool } = asWire(asWire(frame._meta).mcp);
  const mcp = mcpTool(server, tool);
  if (mcp) return mcp;
  // A web search has the kind of a search in files.
  if (call.kind === "search" && /\bsearch_web\b/.test(call.title)) return { kind: "fetch" };
  if (call.kind !== "execute") return undefined;
  const input = asWire(call.input);
  return {
    command: asString(input.CommandLine ?? input.command_line),
    commandCwd: asString(input.Cwd ?? input.working_dir),
  };
}

/** Questions, workspace trust among them, come as permission requests whose answers are all marked `allow_once`. */
export function isQuestion(call: ToolCall): boolean {
  return call.id.startsWith("interaction_");
}
