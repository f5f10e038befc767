import { resolve } from "node:path";
import { messageOf } from "../../acpclient/errors.js";
import { isWire } from "../../acpclient/wire/values.js";
import { type AgentRef, custom, type Request, type Task, validateTask } from "../../index.js";
import { invalid } from "../../request/check-fields.js";
import { parseDuration } from "../arguments.js";
import { readJsonFile } from "../input.js";

export interface Named {
  id: string | number;
  agentName: string;
  /** What its state is kept under. Unlike the id `line-N`, it stays when other lines come and go. */
  key: string;
}

/** One line of the file, checked. */
export interface BatchTask extends Named {
  agent: AgentRef;
  request: Task;
}

/** What the command's flags set for the lines that do not. */
export type Defaults = Omit<Request, "prompt">;

type Fields = Record<string, unknown>;

const DURATIONS = ["timeout", "idleTimeout", "toolTimeout", "cancelTimeout", "startTimeout", "shutdownTimeout"];

/** Turns a line's fields into a task that the pool will take, or throws. */
export async function readTask(fields: Fields, defaults: Defaults): Promise<Omit<BatchTask, "id" | "key">> {
  const { agent: name, command, repository, revision, ...request } = await requestOf(fields, defaults);
  if (repository ?? revision) throw invalid("Only a worker takes a `repository`.", "Add --temporal, or name a `cwd`.");
  const agent = agentOf(name, command);
  if (typeof fields.cwd === "string" && fields.cwd.trim()) request.cwd = resolve(defaults.cwd ?? ".", fields.cwd);
  if (Array.isArray(fields.fallback)) request.fallback = fields.fallback.map(fallbackOf);
  const task = request as unknown as Task;
  validateTask(agent, task);
  return { agent, agentName: String(name), request: task };
}

/** A line laid over the defaults, with its durations in milliseconds and its schema read. */
export async function requestOf(fields: Fields, defaults: object): Promise<Fields> {
  if (typeof fields.agent !== "string")
    throw invalid("`agent` is missing or no string.", 'Add one, as in "agent": "agy".');
  const request: Fields = { ...defaults, ...withMilliseconds(fields) };
  if (typeof fields.schema === "string") request.schema = await readJsonFile(fields.schema, "`schema`");
  return request;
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
