import type { Sign, Wire } from "../../acpclient/adapter.js";
import { type Failure, failure } from "../../acpclient/errors.js";
import { stopFailure } from "../../acpclient/model-failure.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { firstText } from "../shared/tool-facts.js";

const RETRY = /^\[Retry (\d+)\/(\d+)\] ([A-Z_]+)\. /;
const TRY_AGAIN = "Try again in a moment, or use another model.";
const UNFINISHED: Sign = { failure: failure("model_error", "The model's reply broke off.", TRY_AGAIN) };

/**
 * A reply that breaks off ends the turn as any other does: at the last attempt, or at the first if it follows a tool call.
 * But tokens are counted only for a reply that came to its end, so the count is its proof.
 */
export function signs(): (frame: Wire) => Sign | undefined {
  let spoke = false;
  /** Some gateways give no counts at all. */
  let counts = false;
  return (frame) => {
    const { sessionUpdate: type, content, title, _meta } = frame;
    if (type === "agent_message_chunk") {
      spoke = true;
      return counts ? UNFINISHED : undefined;
    }
    if (type === "usage_update") counts = true;
    if (type === "tool_call" || (type === "usage_update" && spoke)) return { failure: null };
    if (type === "tool_call_update") {
      const isLeft = firstText(frame)?.startsWith("Command moved to background");
      return isLeft
        ? { notice: `"${title}" was left to run in the background, so that work may be cut off.` }
        : undefined;
    }
    if (type !== "agent_thought_chunk") return undefined;
    const [, attempt, attempts, reason] = RETRY.exec(asString(asWire(content).text) ?? "") ?? [];
    if (!reason) return asWire(_meta).retry ? { message: "abandoned" } : undefined;
    spoke = false;
    return Number(attempt) + 1 === Number(attempts) ? { failure: lastFailure(reason) } : undefined;
  };
}

function lastFailure(reason: string): Failure {
  const message = `The model gave no whole reply in any attempt (${reason}).`;
  return stopFailure(reason) ?? failure("model_error", message, TRY_AGAIN);
}
