import type { Context, Message } from "../host/api.js";

const MAX_CHARS = 400_000;
const MAX_TOOL_CHARS = 4000;

/** The conversation as pi's model now sees it, without the system prompt, thoughts or images. The newest part is kept. */
export function transcript(ctx: Context): string {
  const whole = ctx.sessionManager.buildSessionProjection().messages.flatMap(section).join("\n\n");
  return whole.length > MAX_CHARS ? `[The start is left out.]\n${whole.slice(-MAX_CHARS)}` : whole;
}

function section({ role, content = [], toolName, summary = "" }: Message): string[] {
  if (role === "system") return [];
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const lines = parts.map((part) =>
    part.type === "toolCall" ? `Calls ${part.name} ${clip(JSON.stringify(part.arguments ?? {}))}` : part.text,
  );
  const body = [summary, ...lines].filter(Boolean).join("\n");
  if (!body) return [];
  return [role === "toolResult" ? `## Result of ${toolName}\n${clip(body)}` : `## ${role}\n${body}`];
}

function clip(text: string): string {
  return text.length > MAX_TOOL_CHARS ? `${text.slice(0, MAX_TOOL_CHARS)} […]` : text;
}
