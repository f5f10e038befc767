import type { Wire } from "../acpclient/adapter.js";
import type { Usage } from "../acpclient/events.js";
import { asNumber, asString, asWire, isWire } from "../acpclient/wire/values.js";

/** One `step_update` of agy's stream. */
export interface Step {
  index: number;
  type: string;
  state: string;
  text: string;
  usage?: Usage;
  /** Its arguments are abridged; the hook has them whole. */
  tool?: { name: string; args: Wire; output?: string; error?: string };
}

export function toStep(update: Wire): Step {
  const type = asString(update.step_type) ?? "unknown";
  const info = asWire(update.tool_info);
  const name = asString(update.tool_name) ?? asString(info.name) ?? (type === "tool" ? "unknown" : undefined);
  const args = asWire(info.parameters ?? update.subagent_info);
  const [output, error] = [asString(info.output), asString(asWire(info.error).message)];
  return {
    index: asNumber(update.step_index) ?? -1,
    type,
    state: asString(update.state) ?? "",
    text: asString(update.text_delta) ?? "",
    usage: isWire(update.usage) ? toUsage(update.usage) : undefined,
    tool: name === undefined ? undefined : { name, args, output, error },
  };
}

function toUsage(usage: Wire): Usage | undefined {
  const count = (name: string): number => Math.max(0, Math.round(asNumber(usage[name]) ?? 0));
  const [inputTokens, outputTokens] = [count("input_tokens"), count("output_tokens")];
  const totalTokens = inputTokens + outputTokens;
  const extras = { thoughtTokens: count("thinking_tokens"), cachedReadTokens: count("cache_read_tokens") };
  return totalTokens > 0 ? { inputTokens, outputTokens, totalTokens, ...extras } : undefined;
}
