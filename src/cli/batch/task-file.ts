import { createReadStream } from "node:fs";
import { messageOf } from "../../acpclient/errors.js";
import { fingerprint } from "../../acpclient/fingerprint.js";
import { isWire } from "../../acpclient/wire/values.js";
import { oneLine, SubagentError } from "../../index.js";
import { invalid } from "../../request/check-fields.js";
import { readText } from "../input.js";
import type { Named } from "./task.js";

const SHOWN_PROBLEMS = 20;
const EXAMPLE = 'Each line is one JSON object, such as {"agent": "agy", "prompt": "Review src/"}.';

/** Reads and checks every task in `path`, or on stdin for `-`. Rejects with all that is wrong, by line. */
export async function readTaskFile<Task>(
  path: string,
  readTask: (fields: Record<string, unknown>) => Promise<Task>,
): Promise<(Task & Pick<Named, "id" | "key">)[]> {
  const name = path === "-" ? "stdin" : path;
  const content = await readText(path === "-" ? process.stdin : createReadStream(path), name);
  const tasks: (Task & Pick<Named, "id" | "key">)[] = [];
  const problems: string[] = [];
  const lineOfId = new Map<string, number>();
  const copies = new Map<string, number>();
  const keyOf = ({ agent, command, model, cwd, prompt }: Record<string, unknown>): string => {
    const work = fingerprint({ agent, command, model, cwd, prompt });
    copies.set(work, (copies.get(work) ?? 0) + 1);
    return `${work}-${copies.get(work)}`;
  };
  for (const [index, text] of content.split("\n").entries()) {
    if (text.trim() === "") continue;
    const line = index + 1;
    try {
      const { id: given, ...fields } = parseLine(text);
      const id = checkId(given ?? `line-${line}`);
      const task = await readTask(fields);
      const earlier = lineOfId.get(String(id));
      if (earlier) throw new Error(`Line ${earlier} already has the id ${JSON.stringify(id)}.`);
      lineOfId.set(String(id), line);
      tasks.push({ ...task, id, key: given === undefined ? keyOf(fields) : String(id) });
    } catch (error) {
      const hint = error instanceof SubagentError ? error.hint : "";
      problems.push(oneLine(`${name}, line ${line}: ${messageOf(error)} ${hint}`, 1000));
      if (problems.length > SHOWN_PROBLEMS) break;
    }
  }
  if (problems.length > SHOWN_PROBLEMS) problems[SHOWN_PROBLEMS] = "There are more bad lines after these.";
  if (problems.length > 0) {
    throw new SubagentError("invalid_request", `${problems.join("\n")}\nNo task was started.`, "Mend the file first.");
  }
  if (tasks.length === 0) throw new SubagentError("invalid_request", `There is no task in ${name}.`, EXAMPLE);
  return tasks;
}

function checkId(id: unknown): string | number {
  if (Number.isSafeInteger(id) || (typeof id === "string" && id.trim())) return id as string | number;
  throw invalid(`\`id\` cannot be ${JSON.stringify(id)}.`, "Give a non-empty string or a whole number.");
}

function parseLine(text: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new SubagentError("invalid_request", `This is not JSON (${messageOf(error)}).`, EXAMPLE);
  }
  // Programs that write such files put null where they have no value.
  if (isWire(value)) return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null));
  throw new SubagentError("invalid_request", "This is not a JSON object.", EXAMPLE);
}
