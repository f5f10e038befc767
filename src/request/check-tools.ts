import { SubagentError } from "../acpclient/errors.js";
import { type HostTool, type SessionOptions, TOOL_SERVER, type Tool } from "../acpclient/request.js";
import { oneLine } from "../acpclient/text.js";
import { isWire } from "../acpclient/wire/values.js";
import { CALLBACK, checkFields, type Fields, invalid, TEXT } from "./check-fields.js";
import type { OutputCheck } from "./schema/check.js";
import { compileSchema, summarize } from "./schema/index.js";

/** With its server's name in front it must fit the 64 characters that model services take. */
const NAME = /^[a-z][\w-]{0,47}$/i;

const TOOL: Fields<Tool> = {
  description: TEXT,
  input: ["a JSON Schema or a Zod schema", (value) => isWire(value) || typeof value === "function"],
  run: CALLBACK,
};

/** Throws `invalid_request`, or returns the tools with their schemas compiled. */
export function checkTools({ tools = {}, mcpServers = [] }: SessionOptions): HostTool[] {
  if (Object.keys(tools).length > 0 && mcpServers.some(({ name }) => name === TOOL_SERVER)) {
    throw invalid(`The MCP server's name "${TOOL_SERVER}" is taken by \`tools\`.`, "Give it another.");
  }
  return Object.entries(tools).map(([name, tool]) => {
    if (!NAME.test(name)) {
      throw invalid(
        `"${oneLine(name)}" cannot be a tool's name.`,
        "Use a letter, then up to 47 letters, digits, _ or -.",
      );
    }
    const { description, input = { type: "object", properties: {} } } = checkFields(tool, TOOL, `tools.${name}.`);
    if (!description || !tool.run)
      throw invalid(`\`tools.${name}\` is not whole.`, "Give it a `description` and `run`.");
    const check = compileInput(name, input);
    const { $schema: _, ...inputSchema } = JSON.parse(check.description);
    if (inputSchema.type !== "object") {
      throw invalid(`\`tools.${name}.input\` must describe an object.`, "Wrap it, as in z.object({ value: ... }).");
    }
    return {
      name,
      description,
      inputSchema,
      async call(given, context) {
        const verdict = await check.validate(given);
        if ("problems" in verdict) throw new Error(`The input is not valid: ${summarize(verdict.problems).join("; ")}`);
        return tool.run(verdict.value, context);
      },
    };
  });
}

function compileInput(name: string, input: NonNullable<Tool["input"]>): OutputCheck {
  try {
    return compileSchema(input);
  } catch (error) {
    if (!(error instanceof SubagentError) || error.code !== "invalid_request") throw error;
    throw invalid(error.message.replace("`schema`", `\`tools.${name}.input\``), error.hint);
  }
}
