import { isDeepStrictEqual } from "node:util";
import { failure, messageOf } from "../../acpclient/errors.js";
import type { Review, Schema } from "../../acpclient/request.js";
import { oneLine } from "../../acpclient/text.js";
import { isWire } from "../../acpclient/wire/values.js";
import { invalidSchema, type OutputCheck, type Verdict } from "./check.js";
import { findJson, roundedNumberIn } from "./find-json.js";
import { compileJsonSchema } from "./json-schema.js";
import { compileStandardSchema, isStandardSchema } from "./standard-schema.js";

const PROBLEMS_SHOWN = 10;

export function compileSchema(schema: Schema): OutputCheck {
  if (isStandardSchema(schema)) return compileStandardSchema(schema);
  if (!isWire(schema)) throw invalidSchema("must be an object.");
  if ([schema, schema.properties].some((part) => isWire(part) && Object.values(part).some(isStandardSchema))) {
    throw invalidSchema("is a plain object with Zod schemas inside.", "Wrap the fields in z.object({ ... }).");
  }
  return compileJsonSchema(schema);
}

/** Sends up to `retries` wrong answers back with the reasons. Throws `invalid_request` for a schema that is none. */
export function reviewBySchema(schema: Schema, retries: number): Review {
  const check = compileSchema(schema);
  const format = `one JSON value that matches this JSON Schema, and nothing else:\n${check.description}`;
  return {
    brief: `\n\nWhen you are done, your final message must be ${format}`,
    async judge(answer, tries) {
      const verdict = await checkAnswer(check, answer).catch((error): Verdict => ({ problems: [messageOf(error)] }));
      if ("value" in verdict) return { output: verdict.value };
      const problems = summarize(verdict.problems);
      const prompt = `Your answer was not accepted:\n- ${problems.join("\n- ")}\n\nDo not repeat the work. Reply with ${format}`;
      if (tries <= retries) return { prompt };
      const message = `The answer does not match the schema${tries === 1 ? "" : ` after ${tries} tries`}: ${problems.join("; ")}`;
      const hint = "Read `answer`, then simplify the schema, raise `schemaRetries` or choose a stronger model.";
      return { failure: failure("bad_output", message, hint) };
    },
  };
}

/** The last JSON that stands out is the answer. If another would pass too, only the agent knows which it meant. */
async function checkAnswer(check: OutputCheck, answer: string): Promise<Verdict> {
  const { last, rivals } = findJson(answer);
  if (last === undefined) return { problems: ["it holds no JSON value"] };
  const verdict = await validateText(check, last);
  if ("problems" in verdict) return verdict;
  const rounded = roundedNumberIn(last);
  if (rounded)
    return { problems: [`the number ${rounded} would be rounded; keep its digits, in a string if one is allowed`] };
  for (const rival of rivals) {
    const other = await validateText(check, rival);
    if ("value" in other && !isDeepStrictEqual(other, verdict))
      return { problems: ["it holds more than one JSON value"] };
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
export function summarize(problems: string[]): string[] {
  const shown = problems.slice(0, PROBLEMS_SHOWN).map((problem) => oneLine(problem, 300));
  return problems.length > shown.length ? [...shown, `and ${problems.length - shown.length} more`] : shown;
}
