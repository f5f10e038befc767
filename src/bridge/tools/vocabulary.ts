import { resolve } from "node:path";
import type { ToolCall, ToolKind } from "@agentclientprotocol/sdk/unstable";
import type { Wire } from "../../acpclient/adapter.js";
import { oneLine } from "../../acpclient/text.js";
import { asString } from "../../acpclient/wire/values.js";
import { pathsIn } from "../../adapters/agy-cli/tools.js";

/** Both of agy's vocabularies: the documented one, and that of 1.4 and later. Any other tool is of kind `other`. */
const KINDS = new Map<string, ToolKind>([
  ["view_file", "read"],
  ["read_file", "read"],
  ["list_dir", "read"],
  ["grep_search", "search"],
  ["find_by_name", "search"],
  ["write_to_file", "edit"],
  ["write_file", "edit"],
  ["replace_file_content", "edit"],
  ["multi_replace_file_content", "edit"],
  ["edit_file", "edit"],
  ["run_command", "execute"],
  ["search_web", "fetch"],
  ["read_url_content", "fetch"],
]);

const INERT = new Set(["finish", "wait", "ask_question", "command_status", "list_permissions"]);

/** What a tool call means, in the protocol's terms. */
export interface ToolUse {
  name: string;
  args: Wire;
  kind: ToolKind;
  title: string;
  /** Absolute. */
  paths: string[];
}

/** Whether a tool only steers the conversation, and can neither change nor reveal anything. */
export function isInert(name: string): boolean {
  return INERT.has(name);
}

/** The title is made from the arguments. The model's own summary could say anything, so it is never shown. */
export function toolUse(name: string, args: Wire, cwd: string): ToolUse {
  const kind = KINDS.get(name) ?? (isInert(name) ? "think" : "other");
  const paths = pathsIn(args).map((path) => resolve(cwd, path));
  const mcpTool = name === "call_mcp_tool" ? `${args.ServerName}/${args.ToolName}` : undefined;
  const subject = mcpTool ?? asString(args.Url ?? args.query ?? args.Query ?? args.Pattern) ?? paths[0] ?? "";
  const title = (kind === "execute" && asString(args.CommandLine)) || `${name} ${subject}`;
  return { name, args, kind, title: oneLine(title, 1000), paths };
}

export function describeCall(toolCallId: string, { name, title, kind, args, paths }: ToolUse): ToolCall {
  return { toolCallId, name, title, kind, rawInput: args, locations: paths.map((path) => ({ path })) };
}
