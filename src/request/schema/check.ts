import { SubagentError } from "../../acpclient/errors.js";

/** The checked value, or what is wrong with it, one line for each fault. */
export type Verdict = { value: unknown } | { problems: string[] };

/** A schema, ready for use. */
export interface OutputCheck {
  /** The JSON Schema that the agent is shown, as text. */
  readonly description: string;
  validate(value: unknown): Verdict | Promise<Verdict>;
}

export function invalidSchema(
  why: string,
  hint = 'Pass a Zod schema, or a JSON Schema such as {"type":"object","properties":{"ok":{"type":"boolean"}}}.',
): SubagentError {
  return new SubagentError("invalid_request", `\`schema\` ${why}`, hint);
}
