import type { Wire } from "../acpclient/adapter.js";
import { type Failure, failure } from "../acpclient/errors.js";
import { asString, asWires } from "../acpclient/wire/values.js";
import { failureIn } from "../adapters/agy-cli/failures.js";

/** What the stream showed of a turn. */
interface Course {
  /** Its last step was a finished response of the model. */
  answered: boolean;
  hasText: boolean;
  hasTools: boolean;
  hasErrorStep: boolean;
  stderr: string;
}

/** How a turn really ended. `SUCCESS` does not prove success, and `ERROR` does not prove failure. */
export function judgeResult(result: Wire, course: Course): { failure?: Failure; warning?: string } {
  const { answered, hasText, hasTools, hasErrorStep, stderr } = course;
  const error = asString(result.error) ?? "";
  if (result.finished_reason === "print_timeout" || /^\[agy\] print timeout/m.test(stderr)) {
    return { failure: failure("timeout", "agy's own time limit ended the turn.", "Resume the session to go on.") };
  }
  if (result.status === "ERROR") {
    const fresh = hasErrorStep || /^AGY_ERROR:/m.test(stderr) || result.finished_reason === "interrupted";
    if (answered && (hasText || hasTools) && !fresh)
      return { warning: `agy answered in full, yet reported an error: ${error}` };
    return { failure: failureIn(`${error}\n${/^AGY_ERROR:.*/m.exec(stderr)?.[0] ?? ""}`, "model_error") };
  }

  const denied = asWires(result.denied_actions).map(({ action }) => String(action));
  const refusal = denied.length > 0 ? `agy's own permission rules denied: ${denied.join(", ")}.` : undefined;
  if (refusal && !answered) {
    const hint = "Check `permissions` in ~/.gemini/antigravity-cli/settings.json.";
    return { failure: failure("denied", `The turn ended early. ${refusal}`, hint) };
  }
  if (result.status === "SUCCESS" && (hasText || (hasTools && answered))) return { warning: refusal };
  const message = `agy ended the turn with status ${String(result.status)} and no finished answer. ${error}`.trim();
  const hint = "Check what its tools did, if any ran, before sending the prompt again.";
  return { failure: failure(hasText ? "model_error" : "empty_answer", message, hint) };
}
