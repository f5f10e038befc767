import { createRequire } from "node:module";
import { messageOf } from "../../acpclient/errors.js";
import { invalidSchema, type OutputCheck } from "./check.js";

interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

type Outcome = { value?: unknown; issues?: readonly Issue[] };

/** The part of https://standardschema.dev that is used here. */
interface StandardSchema {
  "~standard": {
    vendor: string;
    validate(value: unknown): Outcome | Promise<Outcome>;
    jsonSchema?: { input(options: { target: string }): unknown };
  };
}

const checks = new WeakMap<StandardSchema, OutputCheck>();

export function isStandardSchema(schema: unknown): schema is StandardSchema {
  return typeof (schema as Partial<StandardSchema> | undefined)?.["~standard"]?.validate === "function";
}

/** The agent is shown the schema's input side, and the caller gets its output side: defaults and transforms apply. */
export function compileStandardSchema(schema: StandardSchema): OutputCheck {
  const check = checks.get(schema) ?? {
    description: describe(schema),
    async validate(input) {
      const { value, issues } = await schema["~standard"].validate(input);
      return issues ? { problems: issues.map(explain) } : { value };
    },
  };
  checks.set(schema, check);
  return check;
}

function describe(schema: StandardSchema): string {
  const { vendor, jsonSchema } = schema["~standard"];
  // Zod Mini and Zod before 4.2 leave the conversion to a function of the main package.
  if (!jsonSchema && !("_zod" in schema)) {
    throw invalidSchema(
      `is a ${vendor} schema that cannot describe itself as JSON Schema.`,
      "Use Zod 4, or convert it and pass the JSON Schema.",
    );
  }
  try {
    return JSON.stringify(
      jsonSchema?.input({ target: "draft-2020-12" }) ??
        createRequire(import.meta.url)("zod/v4/core").toJSONSchema(schema, { io: "input" }),
    );
  } catch (error) {
    throw invalidSchema(
      `asks for something that JSON cannot hold: ${messageOf(error)}`,
      "Ask for a JSON type and convert it, as in z.iso.datetime().transform((text) => new Date(text)).",
    );
  }
}

function explain({ message, path = [] }: Issue): string {
  const pointer = path.map((step) => `/${String(typeof step === "object" ? step.key : step)}`).join("");
  return `${pointer || "the value"}: ${message}`;
}
