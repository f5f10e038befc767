import type { Wire } from "../adapter.js";
import { type Failure, failure } from "../errors.js";
import type { Usage } from "../events.js";
import type { Denial } from "../result.js";
import { oneLine } from "../text.js";
import { asNumber, asWire } from "../wire/values.js";

interface Facts {
  stopReason: string | undefined;
  text: string;
  answer: string;
  usedTools: boolean;
  lastDenial: Denial | undefined;
  lastToolWasRefused: boolean;
}

/** Why a turn that the agent ended without an error is no success; `undefined` if it is one. */
export function failureOfEnding(facts: Facts): Failure | undefined {
  const { stopReason, lastDenial } = facts;
  if (stopReason === "refusal")
    return failure("refused", "The model refused the task.", "Reword it, or use another model.");
  if (stopReason === "max_tokens" || stopReason === "max_turn_requests") {
    const hint = "Go on with `resume` (--resume), or split the task.";
    return failure("truncated", `The agent stopped at a limit of its own (${stopReason}).`, hint);
  }
  if (lastDenial && (stopReason === "cancelled" || (facts.lastToolWasRefused && isBlank(facts.answer)))) {
    const message = `The agent gave up after "${oneLine(lastDenial.title)}" was denied: ${lastDenial.reason}.`;
    const hint =
      lastDenial.kind === "question"
        ? "Answer it in the prompt, or pass `onQuestion`."
        : "Widen `allow` (--allow edit, --allow-command), or tell the agent to do without it.";
    return failure("denied", message, hint);
  }
  if (stopReason === "cancelled") {
    return failure("agent_error", "The agent cancelled the turn by itself.", "Read `stderr`, then try again.");
  }
  if (!facts.usedTools && isBlank(facts.text)) {
    return failure(
      "empty_answer",
      "The agent ended the turn without a word or a tool call.",
      "Try again, or use another model.",
    );
  }
  return undefined;
}

export function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** The token counts in a prompt's reply. All zeros mean that the agent does not count. */
export function usageOf(reply: Wire): Usage | undefined {
  const counts = asWire(reply.usage);
  const inputTokens = asNumber(counts.inputTokens) ?? 0;
  const outputTokens = asNumber(counts.outputTokens) ?? 0;
  const usage: Usage = {
    inputTokens,
    outputTokens,
    totalTokens: asNumber(counts.totalTokens) ?? inputTokens + outputTokens,
  };
  for (const name of ["thoughtTokens", "cachedReadTokens", "cachedWriteTokens"] as const) {
    const count = asNumber(counts[name]);
    if (count !== undefined) usage[name] = count;
  }
  return usage.totalTokens > 0 ? usage : undefined;
}
