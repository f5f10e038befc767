import { join } from "node:path";
import type { RpcError, Wire } from "../acpclient/adapter.js";
import type { ProcessId } from "./process-ids.js";

// A test and its agent's processes share one folder, which lasts no longer than the test's process.

export const scriptFile = (folder: string): string => join(folder, "script.json");
export const journalsFolder = (folder: string): string => join(folder, "journals");
export const journalFile = (folder: string, launch: number): string => join(journalsFolder(folder), `${launch}.jsonl`);
export const outerIdFile = (folder: string, { pid, started, namespace }: ProcessId): string =>
  join(folder, `pid-${encodeURIComponent([pid, started, namespace].join())}`);
export const gateFile = (folder: string, name: string): string => join(folder, `gate-${encodeURIComponent(name)}`);

/** A request or notification from the client. */
export interface Received {
  method: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into it freely
  params: any;
  /** Absent for a notification. */
  id?: number | string;
}

/** What the client answered to one of the agent's requests. */
export interface Answer {
  method: string;
  /** What the agent sent. */
  params: Wire;
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into it freely
  result?: any;
  error?: RpcError;
  /** For a permission request: the kind of the chosen option, or else `cancelled`. */
  choice?: string;
}

export interface Started {
  pid: number;
  /** The arguments that the client added to `command`. */
  argv: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

/** One line of a process's journal. */
export type Entry =
  | { started: Started; id: ProcessId }
  | { request: Received }
  | { answer: Answer }
  | { related: ProcessId }
  | { signal: string };

/** The text blocks of a `session/prompt`, one a line. */
export function promptText(params: { prompt?: { type?: string; text?: string }[] }): string {
  return (params.prompt ?? []).flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}
