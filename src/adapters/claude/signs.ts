import type { Sign, Wire } from "../../acpclient/adapter.js";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";

/** A second attempt and the rest of a cut-off message both come under a new id. Only these tell them apart. */
export const SDK_MESSAGES: Wire[] = [{ type: "system", subtype: "api_retry" }, { type: "user" }];

export function readSign(frame: Wire): Sign | undefined {
  if (frame.sessionUpdate === "usage_update") return { model: asString(asWire(frame._meta)["_claude/model"]) };
  const { subtype, isSynthetic, refusal_retry, parent_tool_use_id, message } = asWire(frame.message);
  if (parent_tool_use_id) return undefined;
  if (subtype === "api_retry" || refusal_retry) return { message: "abandoned" };
  const order = isSynthetic === true && asString(asWires(asWire(message).content)[0]?.text);
  return order && /\bResume directly\b/i.test(order) ? { message: "continued" } : undefined;
}
