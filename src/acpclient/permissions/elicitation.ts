import type { Ask, Wire } from "../adapter.js";
import type { Question } from "../request.js";
import { asString, asWire, asWires } from "../wire/values.js";

const YES_OR_NO = [
  { id: "yes", label: "Yes" },
  { id: "no", label: "No" },
];
const DECLINED = { action: "decline" };

/** The reply to an `elicitation/create`. Each field of its form is one question. Links are never opened. */
export async function elicit({ mode = "form", message, requestedSchema }: Wire, ask: Ask): Promise<Wire> {
  if (mode !== "form") return DECLINED;
  const { properties, required } = asWire(requestedSchema);
  const isRequired = (name: string): boolean => Array.isArray(required) && required.includes(name);
  const all = Object.entries(asWire(properties)).map(([name, field]) => ({ name, field: asWire(field) }));
  // Beside a choice, optional text is the "other" box.
  const hasChoice = all.some(({ field }) => optionsOf(field).length > 0);
  const fields = all.filter(({ name, field }) => !hasChoice || isRequired(name) || optionsOf(field).length > 0);
  if (fields.length === 0) {
    const isConfirmed = (await ask({ text: asString(message) ?? "", options: YES_OR_NO })) === "yes";
    return isConfirmed ? { action: "accept", content: {} } : DECLINED;
  }

  const answers: [string, unknown][] = [];
  for (const { name, field } of fields) {
    const { title = fields.length > 1 ? name : undefined, description } = field;
    const text = [...new Set([message, title, description].filter(asString))].join("\n");
    const value = typed(await ask({ text, options: optionsOf(field) }), field);
    if (value !== undefined) answers.push([name, value]);
    else if (isRequired(name)) return DECLINED;
  }
  return answers.length > 0 ? { action: "accept", content: Object.fromEntries(answers) } : DECLINED;
}

function optionsOf(field: Wire): Question["options"] {
  if (field.type === "boolean") return YES_OR_NO;
  const { enum: names, oneOf, anyOf } = field.type === "array" ? asWire(field.items) : field;
  const titled = Array.isArray(names) ? names.map((name): Wire => ({ const: name })) : asWires(oneOf ?? anyOf);
  return titled.map((one) => ({ id: String(one.const), label: String(one.title ?? one.const) }));
}

function typed(answer: string | undefined, { type }: Wire): unknown {
  if (answer === undefined) return undefined;
  if (type === "boolean") return answer === "yes";
  if (type === "array") return [answer];
  if (type !== "number" && type !== "integer") return answer;
  const fits = type === "integer" ? Number.isInteger : Number.isFinite;
  return answer.trim() && fits(Number(answer)) ? Number(answer) : undefined;
}
