import type { CallToolResult } from "@modelcontextprotocol/server";
import { SubagentError } from "../index.js";

/** The annotations of a tool that changes nothing. */
export const LOOKS_ONLY = { readOnlyHint: true, openWorldHint: false };

/** Text only. Some hosts show a model `structuredContent` in place of the text, and so without the untrusted block. */
export function reply(...lines: string[]): CallToolResult {
  return { content: [{ type: "text", text: lines.join("\n") }] };
}

/** Words a `SubagentError` with its next step, which the SDK would leave out. */
export async function explainingErrors(work: () => CallToolResult | Promise<CallToolResult>): Promise<CallToolResult> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof SubagentError)) throw error;
    return { ...reply(`${error.code}: ${error.message} ${error.hint}`), isError: true };
  }
}
