import type { OnUpdate, Tool, ToolContext, ToolResult } from "../../host/api.js";
import { heading } from "../../host/screen.js";
import { field } from "../../host/tools.js";

/** One call of one of our tools. */
export interface Call {
  id: string;
  signal: AbortSignal | undefined;
  onUpdate: OnUpdate | undefined;
  ctx: ToolContext;
}

export interface AgyTool<Params> {
  name: string;
  description: string;
  /** The tool that does the work. It is hidden while this one is declared, and without it this one is not. */
  wraps?: string;
  /** For tools that must not overlap others in the same batch. */
  sequential?: boolean;
  properties: Record<string, object>;
  required: string[];
  /** What the call's heading shows. */
  subject(params: Partial<Params>): string | undefined;
  renderResult?: Tool<Params>["renderResult"];
  run(params: Params, call: Call): Promise<ToolResult>;
}

const LABELS = {
  toolAction: field("string", "A few words on what the call does"),
  toolSummary: field("string", "A few words on what the call is about"),
};

export function toPiTool<Params>(tool: AgyTool<Params>): Tool<Params> {
  const { name, description, wraps, required } = tool;
  return {
    name,
    label: name,
    description,
    parameters: { type: "object", properties: { ...tool.properties, ...LABELS }, required },
    defaultActive: false,
    ...(tool.sequential && { executionMode: "sequential" }),
    // Hidden, not switched off: pi cannot call a tool that is off.
    ...(wraps && { prepareLoadout: () => ({ hiddenDeclarations: [wraps] }) }),
    renderCall: (params, theme) => heading(theme, name, tool.subject(params)),
    renderResult: tool.renderResult,
    execute: (id, params, signal, onUpdate, ctx) => tool.run(params, { id, signal, onUpdate, ctx }),
  };
}

/** Calls another tool through pi's hooks. Its usage is left out, since pi counts a nested call's by itself. */
export async function forward(call: Call, name: string, args: object): Promise<ToolResult> {
  const { result, isError } = await call.ctx.executeTool(name, args, { signal: call.signal, onUpdate: call.onUpdate });
  return { content: result.content, details: result.details, isError };
}
