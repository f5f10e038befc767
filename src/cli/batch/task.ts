import { resolve } from "node:path";
import { messageOf } from "../../acpclient/errors.js";
import { isWire } from "../../acpclient/wire/values.js";
import { type AgentRef, custom, type Request, type Task, validateTask } from "../../index.js";
import { invalid } from "../../request/check-fields.js";
import { parseDuration } from "../arguments.js";
import { readJsonFile } from "../input.js";

/** One line of the file, checked. */
export interface BatchTask {
  id: string | number;
  agent: AgentRef;
  agentName: string;
  request: Task;
}

/** What the command's flags set for the lines that do not. */
export type Defaults = Omit<Request, "prompt">;

type Fields = Record<string, unknown>;

const DURATIONS = ["timeout", "idleTimeout", "toolTimeout", "cancelTimeout", "startTimeout", "shutdownTimeout"];

/** Turns a line's fields into a task that the pool will take, or throws. */
export async function readTask(
  { id, agent: name, command, ...fields }: Fields,
  defaults: Defaults,
): Promise<BatchTask> {
  if (!Number.isSafeInteger(id) && !(typeof id === "string" && id.trim())) {
    throw invalid(`\`id\` cannot be ${JSON.stringify(id)}.`, "Give a non-empty string or a whole number.");
  }
  if (typeof name !== "string") throw invalid("`agent` is missing or no string.", 'Add one, as in "agent": "agy".');
  const agent = agentOf(name, command);
  const request: Fields = { ...defaults, ...withMilliseconds(fields) };
  if (typeof fields.cwd === "string" && fields.cwd.trim()) request.cwd = resolve(defaults.cwd ?? ".", fields.cwd);
  if (typeof fields.schema === "string") request.schema = await readJsonFile(fields.schema, "`schema`");
  if (Array.isArray(fields.fallback)) request.fallback = fields.fallback.map(fallbackOf);
  const task = request as unknown as Task;
  validateTask(agent, task);
  return { id: id as string | number, agent, agentName: name, request: task };
}

function agentOf(name: unknown, command: unknown): AgentRef {
  if (command === undefined && name !== "custom") return name as string;
  if (command !== undefined && name === "custom") {
    const words = [command].flat();
    if (words.every((word) => typeof word === "string")) return custom({ command: command as string | string[] });
  }
  throw invalid(
    name === "custom" ? "The agent `custom` needs a `command`." : "`command` goes only with the agent `custom`.",
    'Use: "agent": "custom", "command": ["program", "arg"].',
  );
}

/** Anything but an object is left for the pool's own check to refuse. */
function fallbackOf(entry: unknown): unknown {
  if (!isWire(entry)) return entry;
  const { agent, command, ...rest } = entry;
  return { ...rest, agent: agentOf(agent, command) };
}

function withMilliseconds(fields: Fields): Fields {
  const converted = { ...fields };
  for (const name of DURATIONS.filter((key) => key in fields)) {
    if (`${name}Ms` in fields) throw invalid(`Both \`${name}\` and \`${name}Ms\` are set.`, "Keep one.");
    try {
      converted[`${name}Ms`] = parseDuration(String(fields[name]));
    } catch (error) {
      throw invalid(`\`${name}\` cannot be ${JSON.stringify(fields[name])}.`, messageOf(error));
    }
    delete converted[name];
  }
  return converted;
}
