import { resolve } from "node:path";
import type { Adapter } from "../adapter.js";
import { type Failure, failure } from "../errors.js";
import type { ToolCall } from "../events.js";
import { placesOf } from "../paths.js";
import type { Entry, Grant, Ledger } from "../turn/ledger.js";
import { type Action, actionOf, isEdit, isHarmless } from "./action.js";
import type { Policy } from "./policy.js";

/** What a call that has ended did. */
export interface Finding {
  acted: boolean;
  changedFiles: string[];
  violation?: Failure;
}

const NOTHING: Finding = { acted: false, changedFiles: [] };

/** The edits that granting `action` lets the call make. A command may make any, but only as the command that it is. */
export function grantOf(action: Action, call: ToolCall, cwd: string): Grant {
  if (action.command !== undefined || action.mcpTool !== undefined || action.kind === "execute") return call.kind;
  if (isHarmless(action.kind) || action.role === "bookkeeping") return [];
  return isEdit(action.kind) && action.paths.length > 0 ? action.paths.flatMap((path) => namesOf(path, cwd)) : "any";
}

function namesOf(path: string, cwd: string): string[] {
  return [resolve(cwd, path), ...placesOf(resolve(cwd, path), cwd)];
}

/** Holds a call that has ended against its grant and the policy. The grant is spent by that. */
export function audit(entry: Entry, ledger: Ledger, policy: Policy, adapter: Adapter): Finding {
  const { call, grant = [] } = entry;
  entry.grant = undefined;
  if (isHarmless(call.kind) && call.diffs.length === 0) return NOTHING;
  const action = actionOf(adapter, call, {});
  if (call.status !== "completed" || !(isEdit(action.kind) || call.diffs.length > 0)) {
    return entry.role === "bookkeeping" || entry.refused || entry.isQuestion ? NOTHING : { ...NOTHING, acted: true };
  }

  const named = isEdit(action.kind) ? action.paths : call.diffs.map(({ path }) => path);
  const finding = { acted: true, changedFiles: named.map((path) => resolve(policy.cwd, path)) };
  // The agent may report the same ending again.
  entry.grant = finding.changedFiles;
  if (grant === "any" || grant === call.kind) return finding;
  // Some agents carry out an approved edit under a new id, while the approved one stays open.
  const granted = [grant, ...ledger.open.map((other) => other.grant)].filter(Array.isArray).flat();
  const paths = finding.changedFiles.filter(
    (file) => !namesOf(file, policy.cwd).some((name) => granted.includes(name)),
  );
  if (paths.length === 0 && (granted.length > 0 || policy.level !== "read")) return finding;
  const objection = policy.objection({ kind: isEdit(action.kind) ? action.kind : "edit", paths });
  if (objection === undefined) return finding;
  const message = `The agent changed ${paths.join(", ") || `a file ("${call.title}")`} without permission: ${objection}.`;
  const hint = "Review that change, and remove whatever lets the agent edit unasked from its own settings.";
  return { ...finding, violation: failure("policy_violation", message, hint) };
}
