import { resolve } from "node:path";
import type { Adapter } from "../adapter.js";
import { type Failure, failure } from "../errors.js";
import type { ToolCall } from "../events.js";
import { placesOf } from "../paths.js";
import { oneLine } from "../text.js";
import type { Entry, Grant, Ledger } from "../turn/ledger.js";
import { asString, asWire } from "../wire/values.js";
import { type Action, actionOf, isEdit, isHarmless } from "./action.js";
import type { Policy } from "./policy.js";

/** What a call that has ended did. */
export interface Finding {
  acted: boolean;
  ranCommand?: boolean;
  changedFiles: string[];
  violation?: Failure;
  notice?: string;
}

interface Audited {
  adapter: Adapter;
  sandbox?: { keeps(file: string): boolean };
}

/** How the system words a write that a sandbox has stopped. */
export const STOPPED_WRITE: RegExp = /read-only file system|\bEROFS\b|\bEBUSY\b|device or resource busy/i;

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
export function audit(entry: Entry, ledger: Ledger, policy: Policy, agent: Audited): Finding {
  const { adapter } = agent;
  const { call, grant = [] } = entry;
  entry.grant = undefined;
  const isUnasked = entry.refused === undefined;
  if (isHarmless(call.kind) && call.diffs.length === 0) {
    const mayHaveSeenSecrets = isUnasked && !agent.sandbox && call.status === "completed" && call.paths.length > 0;
    const objection = mayHaveSeenSecrets && policy.objection({ kind: "read", paths: call.paths });
    return objection ? { ...NOTHING, notice: `The agent read without asking, although ${objection}.` } : NOTHING;
  }
  const stated = actionOf(adapter, call, {});
  const action = isUnasked && !entry.role ? guessed(stated, call) : stated;
  if (call.status !== "completed" || !(isEdit(action.kind) || call.diffs.length > 0)) {
    if (entry.role === "bookkeeping" || entry.refused || entry.isQuestion) return NOTHING;
    const finding = { ...NOTHING, acted: true, ranCommand: !isEdit(action.kind) };
    return isUnasked ? { ...finding, ...auditUnasked(entry, action, policy, agent) } : finding;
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

/** Some agents give their calls no kind. The arguments are evidence enough to object, though never to grant. */
function guessed(action: Action, { input }: ToolCall): Action {
  if (action.kind !== "other" || action.mcpTool !== undefined) return action;
  const { command, cmd, path, file_path, filePath, ...rest } = asWire(input);
  const file = asString(path ?? file_path ?? filePath);
  const writes = Object.keys(rest).some((name) => /^(contents?|file_text|after|new_?(str|string|text))$/i.test(name));
  if (file !== undefined) return writes ? { ...action, kind: "edit", paths: [file] } : action;
  const line = asString(command ?? cmd);
  return line === undefined ? action : { ...action, kind: "execute", command: line };
}

/** A command that nobody was asked about, or an edit of that kind which failed. */
function auditUnasked({ call, isCutOff }: Entry, action: Action, policy: Policy, agent: Audited): Partial<Finding> {
  const { adapter, sandbox } = agent;
  const isCommand = action.kind === "execute" && !(adapter.confinesCommands && sandbox);
  // An agent that is known to ask also fails a call that its own rules stop before it gets that far.
  const namesWall = STOPPED_WRITE.test(call.output ?? "");
  const mayHaveRun = call.status === "completed" || namesWall || !(isCutOff || adapter.askingModes);
  const objection = mayHaveRun && (isCommand || isEdit(action.kind)) ? policy.objection(action) : undefined;
  if (objection === undefined) return {};
  const what = `"${oneLine(action.command ?? call.title)}" without asking`;
  const hitWall = sandbox && (namesWall || action.paths.some((path) => !sandbox.keeps(path)));
  if (!isCommand && !hitWall) return { notice: `The agent tried ${what}, and failed.` };
  if (!isCommand) {
    const message = `The agent tried to change ${action.paths.join(", ") || "a file"} without permission: ${objection}.`;
    const hint = "The sandbox stopped it. Widen `allow`, or make the agent ask before it edits.";
    return { violation: failure("policy_violation", message, hint) };
  }
  if (policy.onlyLooks(action)) return { notice: `The agent ran ${what}. That command only reads.` };
  if (adapter.confinesCommands) return { notice: `The agent ran ${what}. It could change nothing, but read any file.` };
  const hint =
    "Review its effects. Then remove whatever lets the agent run commands unasked from its own settings, or widen `allow`.";
  return { violation: failure("policy_violation", `The agent ran ${what}: ${objection}.`, hint) };
}
