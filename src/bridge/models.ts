import { tmpdir } from "node:os";
import type { Choice } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import { plainText } from "../acpclient/text.js";
import { failureIn } from "../adapters/agy-cli/failures.js";
import { probe } from "../adapters/agy-cli/probe.js";
import type { Agy } from "./agy.js";
import { PROBE_MS } from "./limits.js";

/** agy marks no default in its list. This choice passes no `--model`. */
export const DEFAULT_MODEL: Choice = { id: "default", label: "Default" };

/** The account's models. This is also the only quick way to learn that agy is signed out. */
export async function fetchModels(agy: Agy, signal: AbortSignal): Promise<Choice[]> {
  const host = { cwd: tmpdir(), env: agy.env };
  const { code, stdout, stderr } = await probe([...agy.command, "models"], host, PROBE_MS, signal);
  if (code !== 0) throw SubagentError.from(failureIn(`\`agy models\` failed: ${stderr}`, "agent_error"));
  return [DEFAULT_MODEL, ...parseModels(stdout)];
}

/** A row is a slug and a label, parted by a tab or by padding. */
function parseModels(listing: string): Choice[] {
  const rows = plainText(listing).matchAll(/^ *([a-z0-9][\w.:/-]*)(?:(?:\t| {2})[\t ]*(.*))?$/gm);
  return Array.from(rows, ([, id = "", label]) => ({ id, label: label?.trim() || id }));
}
