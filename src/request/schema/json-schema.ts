import { closeSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { devNull } from "node:os";
import type { Ajv, ErrorObject, Options, ValidateFunction } from "ajv";
import type { Wire } from "../../acpclient/adapter.js";
import { messageOf } from "../../acpclient/errors.js";
import { invalidSchema, type OutputCheck } from "./check.js";

/** The ajv build for each draft that `$schema` may name. Without `$schema`, the first that accepts the schema is used. */
const BUILDS: Record<string, string> = {
  "draft/2020-12": "ajv/dist/2020.js",
  "draft-07": "ajv",
  "draft/2019-09": "ajv/dist/2019.js",
};
const OPTIONS: Options = { strict: false, strictNumbers: true, allErrors: true, ownProperties: true, logger: false };
const ANNOTATION = /^(\$(schema|id|comment|defs)|definitions|title|description|default|examples)$/;
const CACHE_SIZE = 64;

const checks = new Map<string, OutputCheck>();
const schemaCheckers = new Map<string, Ajv>();

/** Cached by the schema's text, so equal copies compile once and an edited object compiles again. */
export function compileJsonSchema(schema: Wire): OutputCheck {
  const description = describe(schema);
  const check = checks.get(description) ?? compile(description);
  checks.set(description, check);
  if (checks.size > CACHE_SIZE) checks.delete(checks.keys().next().value as string);
  return check;
}

function describe(schema: Wire): string {
  try {
    return JSON.stringify(schema);
  } catch (error) {
    throw invalidSchema(`is not JSON: ${messageOf(error).split("\n")[0]}`);
  }
}

function compile(description: string): OutputCheck {
  // `$async` is ajv's own keyword, and would turn every verdict into a truthy promise.
  const { $schema, $async: _, ...schema } = JSON.parse(description) as Wire;
  // An instance keeps all that it ever compiled, `$id`s included, so each schema gets its own.
  const ajv = createAjv(chooseBuild($schema, schema), { meta: false, validateSchema: false });
  load<(ajv: Ajv) => void>("ajv-formats")(ajv);
  const keys = Object.keys(schema).filter((key) => !ANNOTATION.test(key));
  if (keys.length > 0 && !keys.some((key) => ajv.getKeyword(key))) {
    throw invalidSchema(`would accept any answer: \`${keys[0]}\` is not a JSON Schema keyword.`);
  }
  let accepts: ValidateFunction;
  try {
    accepts = ajv.compile(schema);
  } catch (error) {
    throw invalidSchema(`cannot be compiled: ${messageOf(error)}`, "Mend it, and keep each `$ref` inside the schema.");
  }
  return {
    description,
    validate: (value) => (accepts(value) ? { value } : { problems: (accepts.errors ?? []).map(explain) }),
  };
}

function chooseBuild(declared: unknown, schema: Wire): string {
  const drafts = Object.entries(BUILDS).filter(([draft]) => declared === undefined || String(declared).includes(draft));
  let fault: ErrorObject | undefined;
  for (const [, build] of drafts) {
    const checker = schemaCheckers.get(build) ?? createAjv(build, { code: { optimize: false } });
    schemaCheckers.set(build, checker);
    if (checker.validateSchema(schema)) return build;
    fault ??= checker.errors?.[0];
  }
  if (fault) throw invalidSchema(`is not a valid JSON Schema: ${explain(fault)}`);
  throw invalidSchema(
    `names a draft that is not supported: ${JSON.stringify(declared)}.`,
    "Use draft 7, 2019-09 or 2020-12, or leave `$schema` out.",
  );
}

function explain({ instancePath, message, params }: ErrorObject): string {
  const detail = params.allowedValues ?? params.allowedValue ?? params.additionalProperty ?? params.unevaluatedProperty;
  return `${instancePath || "the value"} ${message}${detail === undefined ? "" : `: ${JSON.stringify(detail)}`}`;
}

function createAjv(build: string, options: Options): Ajv {
  return new (load<typeof Ajv>(build))({ ...OPTIONS, ...options });
}

// A request is checked synchronously, and only one that has a JSON Schema should pay for loading ajv.
function load<Module>(name: string): Module {
  // Node remembers a package that it could not read as missing, so a lack of file descriptors must show before that.
  closeSync(openSync(devNull, "r"));
  return createRequire(import.meta.url)(name);
}
