import { failure, messageOf } from "../../errors.js";
import type { Schema } from "../../request.js";
import { addUsage, type Result } from "../../result.js";
import { oneLine } from "../../text.js";
import { isWire } from "../../wire/values.js";
import { invalidSchema, type OutputCheck, type Verdict } from "./check.js";
import { findJson } from "./find-json.js";
import { compileJsonSchema } from "./json-schema.js";
import { compileStandardSchema, isStandardSchema } from "./standard-schema.js";

export type { OutputCheck };

const PROBLEMS_SHOWN = 10;

/** Throws `invalid_request` for a schema that is none. */
export function compileOutput(schema: Schema): OutputCheck {
  if (isStandardSchema(schema)) return compileStandardSchema(schema);
  if (!isWire(schema)) throw invalidSchema("must be an object.");
  if ([schema, schema.properties].some((part) => isWire(part) && Object.values(part).some(isStandardSchema))) {
    throw invalidSchema("is a plain object with Zod schemas inside.", "Wrap the fields in z.object({ ... }).");
  }
  return compileJsonSchema(schema);
}

/**
 * Plays `prompt`, then up to `retries` corrections, until an answer passes `check`. `ask` plays one prompt in the same
 * session. The result covers all rounds, and its `answer` is the last one's.
 */
export async function askForOutput(
  check: OutputCheck,
  prompt: string,
  retries: number,
  ask: (prompt: string) => Promise<Result>,
): Promise<Result> {
  const format = `one JSON value that matches this JSON Schema, and nothing else:\n${check.description}`;
  let result = await ask(`${prompt}\n\nWhen you are done, your final message must be ${format}`);
  for (let round = 1; result.status === "success"; round++) {
    const verdict = await judge(check, result.answer).catch((error): Verdict => ({ problems: [messageOf(error)] }));
    if ("value" in verdict) return { ...result, output: verdict.value };
    const problems = summarize(verdict.problems);
    if (round > retries) {
      const tries = round === 1 ? "" : ` after ${round} tries`;
      const message = `The answer does not match the schema${tries}: ${problems.join("; ")}`;
      const hint = "Read `answer`, then simplify the schema, raise `schemaRetries` or choose a stronger model.";
      return { ...result, status: "error", error: failure("bad_output", message, hint) };
    }
    const correction = `Your answer was not accepted:\n- ${problems.join("\n- ")}\n\nDo not repeat the work. Reply with ${format}`;
    result = joinRounds(result, await ask(correction));
  }
  return result;
}

/** The last JSON in the text is the answer. If an earlier one would pass too, only the agent knows which it meant. */
async function judge(check: OutputCheck, answer: string): Promise<Verdict> {
  const found = findJson(answer);
  const last = found.pop();
  if (last === undefined) return { problems: ["it holds no JSON value"] };
  const verdict = await validateText(check, last);
  if ("problems" in verdict) return verdict;
  for (const earlier of new Set(found)) {
    if (earlier !== last && "value" in (await validateText(check, earlier))) {
      return { problems: ["it holds more than one JSON value"] };
    }
  }
  return verdict;
}

function validateText(check: OutputCheck, text: string): Verdict | Promise<Verdict> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    return { problems: [`it is not valid JSON: ${messageOf(error)}`] };
  }
  return check.validate(value);
}

// A problem may quote the agent's own keys and text.
function summarize(problems: string[]): string[] {
  const shown = problems.slice(0, PROBLEMS_SHOWN).map((problem) => oneLine(problem, 300));
  return problems.length > shown.length ? [...shown, `and ${problems.length - shown.length} more`] : shown;
}

function joinRounds(earlier: Result, latest: Result): Result {
  const usage = addUsage(earlier.usage, latest.usage);
  return {
    ...(earlier.sessionId && { sessionId: earlier.sessionId }),
    ...(earlier.model && { model: earlier.model }),
    ...latest,
    ...(usage && { usage }),
    text: earlier.text + latest.text,
    changedFiles: [...new Set([...earlier.changedFiles, ...latest.changedFiles])],
    acted: earlier.acted || latest.acted,
    denials: [...earlier.denials, ...latest.denials],
    durationMs: earlier.durationMs + latest.durationMs,
  };
}
