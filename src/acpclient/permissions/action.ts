import type { Adapter, ToolFacts, Wire } from "../adapter.js";
import type { ToolCall, ToolKind } from "../events.js";
import { asString, asWire } from "../wire/values.js";

/** What a tool call does, or would do. */
export interface Action extends ToolFacts {
  kind: ToolKind;
  paths: string[];
}

export function isEdit(kind: ToolKind): boolean {
  return kind === "edit" || kind === "delete" || kind === "move";
}

export function isHarmless(kind: ToolKind): boolean {
  return kind === "read" || kind === "search" || kind === "think" || kind === "fetch";
}

export function actionOf(adapter: Adapter, call: ToolCall, frame: Wire, servers?: string[]): Action {
  const facts = adapter.toolFacts?.(call, frame, servers) ?? {};
  const input = asWire(call.input);
  const stated = facts.kind ?? call.kind;
  const kind = call.diffs.length > 0 && (stated === "other" || isHarmless(stated)) ? "edit" : stated;
  // An agent may label a shell command by what it seems to do, as a read or a search. But where the adapter knows
  // what is read, a `command` is only an argument that the model has added.
  const mayBeCommand = kind === "execute" || ((kind === "read" || kind === "search") && !facts.paths);
  return {
    ...facts,
    kind,
    paths: [...new Set([...call.paths, ...(facts.paths ?? [])])],
    command: facts.command ?? (mayBeCommand ? asString(input.command) : undefined),
    commandCwd: facts.commandCwd ?? asString(input.cwd),
  };
}
