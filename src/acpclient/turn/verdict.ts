import { type Failure, failure } from "../errors.js";
import type { Denial } from "../result.js";
import { oneLine } from "../text.js";

interface Facts {
  stopReason: unknown;
  /** Nothing was said, and no tool did any work. */
  isEmpty: boolean;
  lastDenial: Denial | undefined;
  /** The last tool call was refused, and nothing was said after it. */
  endsInRefusal: boolean;
}

/** Why a round that the agent ended without an error is no success; `undefined` if it is one. */
export function failureOfEnding({ stopReason, isEmpty, lastDenial, endsInRefusal }: Facts): Failure | undefined {
  if (stopReason === "refusal")
    return failure("refused", "The model refused the task.", "Reword it, or use another model.");
  if (stopReason === "max_tokens" || stopReason === "max_turn_requests") {
    const hint = "Go on with `resume`, or split the task.";
    return failure("truncated", `The agent stopped at a limit of its own (${stopReason}).`, hint);
  }
  if (lastDenial && (stopReason === "cancelled" || endsInRefusal)) {
    const message = `The agent gave up after "${oneLine(lastDenial.title)}" was denied: ${lastDenial.reason}.`;
    const hint =
      lastDenial.kind === "question"
        ? "Answer it in the prompt, or pass `onQuestion`."
        : "Widen `allow`, or tell the agent to do without it.";
    return failure("denied", message, hint);
  }
  if (stopReason === "cancelled") {
    return failure("agent_error", "The agent cancelled the turn by itself.", "Read `stderr`, then try again.");
  }
  if (stopReason !== "end_turn") {
    const given =
      typeof stopReason === "string" ? `the unknown stop reason "${oneLine(stopReason)}"` : "no stop reason";
    const message = `The agent ended the turn with ${given}, so its answer may be cut off.`;
    return failure("protocol_error", message, "Check that it speaks ACP 1, or update acp-subagents.");
  }
  const message = "The agent ended the turn without a word or a tool call.";
  return isEmpty ? failure("empty_answer", message, "Try again, or use another model.") : undefined;
}
