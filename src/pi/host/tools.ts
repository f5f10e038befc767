import type { Pi, ToolResult } from "./api.js";

export function textResult(text: string, details?: unknown): ToolResult {
  return { content: [{ type: "text", text }], details };
}

export function textOf(result: ToolResult): string {
  return result.content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}

export function hasTool(pi: Pi, name: string): boolean {
  return pi.getAllTools().some((tool) => tool.name === name);
}

/** False when an extension has replaced the tool, which may then act in a sandbox or on another machine. */
export function isBuiltIn(pi: Pi, name: string): boolean {
  return pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.source === "builtin");
}

/** The JSON Schema of one parameter. */
export function field(type: "string" | "number" | "integer" | "boolean", description: string, more?: object): object {
  return { type, description, ...more };
}
