import type { Ending, RpcError } from "../../acpclient/adapter.js";
import { type Failure, failure } from "../../acpclient/errors.js";
import { modelFailure } from "../../acpclient/model-failure.js";
import { oneLine } from "../../acpclient/text.js";
import { asWire, isWire } from "../../acpclient/wire/values.js";
import { errorInLastChunk } from "../shared/error-text.js";

export const SIGN_IN_HINT =
  "Set GEMINI_API_KEY to a key from https://aistudio.google.com/apikey, or run `agy` once and sign in.";

const SIGNED_OUT = /Please sign in|authentication (required|failed or timed out)/i;

/** What agy's own diagnostics mean, if they are among those known. `text` must not hold the model's words. */
export function knownFailure(text: string): Failure | undefined {
  if (SIGNED_OUT.test(text)) return failure("auth_required", "agy is not signed in.", SIGN_IN_HINT);
  const model = /invalid model selection.*/.exec(text)?.[0];
  if (model) return failure("unknown_model", oneLine(model, 600), "Run `subagent models agy-cli` to see the choices.");
  const flag = /flags? provided but not defined.*/.exec(text)?.[0];
  if (flag) return failure("invalid_request", `agy: ${oneLine(flag)}.`, "Correct AGY_EXTRA_ARGS, or run `agy update`.");
  return reportedError(text);
}

/** An error whose text agy gave, with the code `otherwise` if it is of no known kind. */
export function failureIn(text: string, otherwise: "model_error" | "agent_error"): Failure {
  const known = knownFailure(text);
  if (known) return known;
  if (otherwise === "model_error") return modelFailure(text, SIGN_IN_HINT);
  return failure(
    otherwise,
    oneLine(text, 600) || "agy failed to start.",
    "Check the network, and that `agy models` works.",
  );
}

/** The line is parsed, not searched: its `error_id` may contain 429, and its `retryable` is true for any quota. */
function reportedError(text: string): Failure | undefined {
  try {
    const report = JSON.parse(/^AGY_ERROR: (.*)/m.exec(text)?.[1] ?? "");
    const status = report.code_kind === "grpc" ? undefined : report.error_code;
    return modelFailure(String(report.short_error ?? report.status), SIGN_IN_HINT, status);
  } catch {
    return undefined;
  }
}

/** `agy acp` ends a failed turn normally, with one last chunk that starts with a bare warning sign. */
export function failureInText(ending: Ending): Failure | undefined {
  const text = errorInLastChunk(ending, /^\s*⚠ /)?.slice(2);
  // A model may warn in the same way, so after other text the words must be an error's too.
  const isAlone = ending.answer === ending.lastChunk && ending.lastChunk.startsWith("\n");
  const soundsLikeError = /^(Individual quota|Agent exec\w+ (error|terminated))|\b(Error|code) [45]\d\d\b|Error ID: /i;
  return text && (isAlone || soundsLikeError.test(text)) ? failureIn(text, "model_error") : undefined;
}

/** The bridge sends the failure itself. */
export function failureInReply({ message, data }: RpcError): Failure | undefined {
  const sent = asWire(data).failure;
  return isWire(sent) && typeof sent.hint === "string" ? (sent as unknown as Failure) : knownFailure(message);
}

/** Signed out, agy may print a link and wait a minute for a code. */
export function failureInLog(line: string): Failure | undefined {
  return line.startsWith("Authentication required. Please visit") ? knownFailure(line) : undefined;
}
