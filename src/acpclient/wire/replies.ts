import type { Adapter, RpcError, Wire } from "../adapter.js";
import { type Failure, failure, SubagentError } from "../errors.js";
import { knownModelFailure, quotaHint } from "../model-failure.js";
import { oneLine } from "../text.js";
import { asString, asWire } from "./values.js";

/** An error reply from the agent, with what it means. */
export class ReplyError extends SubagentError {
  constructor(
    reason: Failure,
    readonly reply: RpcError,
  ) {
    super(reason.code, reason.message, reason.hint, reason);
  }
}

/** The ids that `authenticate` takes. A `terminal` method is a command for the user to run. */
export function authMethodIds(offered: Wire[]): string[] {
  return offered.flatMap(({ id, type }) => (type !== "terminal" && asString(id)) || []);
}

/** No method is tried unasked: one may open a browser, and another replace a stored sign-in. */
export function signInHint(adapter: Adapter, offered: Wire[] = []): string {
  const ids = oneLine(authMethodIds(offered).join(", "));
  const choice = ids && ` If it is signed in already, set \`authMethod\` to one of its methods: ${ids}.`;
  return adapter.signInHint ?? `Sign in with the agent's own command, or pass its key in \`env\`.${choice}`;
}

const AUTH_REQUIRED = -32000;
/** The protocol's codes that stand for an HTTP status. */
const STATUS_OF_CODE: ReadonlyMap<number, number> = new Map([
  [-32003, 429],
  [-32004, 503],
]);
const SIGN_IN = /authenticat|unauthori[sz]ed|api[ _]key|credential|(log|sign)(ged|ed)?[ -]?(in|out)\b/i;
const STATUS_FIELD = /^(http|error|response)?_?(status|code|status_?code)$/i;
const TEXT_FIELD = /^(details?|message|error|reason|cause|type|code|status|name|error_?(name|kind|type))$/i;
const DEEPEST = 4;

/** What an error reply means: the adapter's reading, or else the model's status or words, wherever the agent put them. */
export function explainReply(adapter: Adapter, method: string, error: RpcError, authMethods: Wire[]): Failure {
  const known = adapter.failureInReply?.(error);
  if (known) return known;

  const { code, message, data } = error;
  const fields = fieldsOf({ details: data }, DEEPEST);
  const details = fields.flatMap(([name, value]) => (TEXT_FIELD.test(name) && asString(value)) || []);
  const said = oneLine([message, ...new Set(details.filter((text) => !message.includes(text)))].join(": "), 1000);
  const numbers = fields.flatMap(([name, value]) => (STATUS_FIELD.test(name) ? Number(value) : []));
  const status = [STATUS_OF_CODE.get(code) ?? code, ...numbers].find((number) => number >= 400 && number < 600);
  const hint = signInHint(adapter, authMethods);
  const ofModel = knownModelFailure(said, hint, status);
  const wantsSignIn = code === AUTH_REQUIRED && SIGN_IN.test(said) && ofModel?.code !== "quota";
  if (wantsSignIn || ofModel?.code === "auth_required") {
    return failure("auth_required", `${adapter.name} is not signed in: ${said}`, hint);
  }
  const resetAt = asString(asWire(data).resetsAt);
  if (ofModel?.code === "quota") return resetAt ? { ...ofModel, resetAt, hint: quotaHint(resetAt) } : ofModel;
  // Outside a prompt, a 404 is rather about a session.
  if (ofModel && (method === "session/prompt" || (status ?? 0) >= 500)) return ofModel;
  const failed = `${adapter.name} failed on ${method} (${code}): ${said}`;
  return failure("agent_error", failed, "Read `stderr`, or run again with `record` to see the exchange.");
}

/** The plain values in an object, each under its own name. */
function fieldsOf(object: Wire, depth: number): [string, unknown][] {
  return Object.entries(object).flatMap(([name, value]) =>
    typeof value !== "object" ? [[name, value]] : depth > 0 ? fieldsOf(asWire(value), depth - 1) : [],
  );
}
