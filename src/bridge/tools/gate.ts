import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Wire } from "../../acpclient/adapter.js";
import { expandHome, placesOf, realPath } from "../../acpclient/paths.js";
import { asString } from "../../acpclient/wire/values.js";
import { PATH_ARGS, pathsIn } from "../../adapters/agy-cli/tools.js";
import type { HookCall } from "../hooks/channel.js";
import type { HookFolder } from "../hooks/folder.js";
import { liesIn } from "../paths.js";
import { startingIn } from "../quoting.js";
import { isInert, type ToolUse, toolUse } from "./vocabulary.js";

/** What a session's calls are judged against. */
export interface Scope {
  cwd: string;
  /** The project, the client's further folders, and the files that prompts have linked to. */
  roots: string[];
  folder: HookFolder;
  isReadOnly(): boolean;
}

interface Ruling {
  /** The call as it will run. */
  use: ToolUse;
  /** Arguments that agy must replace for it to run so. */
  overwrite?: Wire;
  /** Set when it is denied without asking. */
  refusal?: string;
  needsApproval: boolean;
}

const JUDGED_ARGS = [...PATH_ARGS, "CommandLine", "Cwd", "ServerName", "ToolName"];

/** Reads inside the session's folders are free. All else, an unknown tool included, needs the client's approval. */
export function rule(hook: HookCall, scope: Scope): Ruling {
  const pinned = pinPlaces(hook, scope);
  const use = toolUse(hook.name, { ...hook.args, ...pinned.args }, scope.cwd);
  const readable = [...scope.roots, scope.folder.attachments, ...(hook.artifactFolder ? [hook.artifactFolder] : [])];
  const isRead = (use.kind === "read" || use.kind === "search") && use.paths.length > 0;
  const free = isInert(use.name) || (isRead && use.paths.every((path) => readable.some((root) => liesIn(root, path))));
  const refusal =
    ambiguity(hook.args, scope.cwd) ??
    (namesHookFolder(use, scope.folder)
      ? `${scope.folder.root} is not for you. The project is ${scope.cwd}.`
      : undefined) ??
    (scope.isReadOnly() && !free ? "This session is read-only: only files of the project may be read." : undefined);
  const overwrite = Object.keys(pinned.overwrite).length > 0 ? pinned.overwrite : undefined;
  return { use, overwrite, refusal, needsApproval: !free };
}

/** With two workspace roots, agy could take a path or start a command in either. This leaves it no choice. */
function pinPlaces({ name, args, cwd, workspaces }: HookCall, scope: Scope): { args: Wire; overwrite: Wire } {
  const overwrite: Wire = {};
  for (const key of [...PATH_ARGS, "Cwd"]) {
    const given = asString(args[key]);
    if (given === undefined || (!given && key !== "Cwd")) continue;
    const path = absolute(given, scope.cwd);
    const place = key === "Cwd" && realPath(path) === scope.folder.root ? scope.cwd : path;
    if (place !== given) overwrite[key] = place;
  }
  if (name !== "run_command" || asString(args.Cwd) !== undefined) return { args: overwrite, overwrite };

  // The newer run_command has no Cwd, and starts in the alphabetically first root.
  const starts = [cwd, [scope.cwd, scope.folder.root, ...workspaces].sort()[0]];
  const astray = starts.some((start) => start && realPath(start) !== realPath(scope.cwd));
  const moved = astray && { CommandLine: startingIn(scope.cwd, asString(args.CommandLine) ?? "") };
  return { args: { ...overwrite, Cwd: scope.cwd }, overwrite: { ...overwrite, ...moved } };
}

function absolute(given: string, cwd: string): string {
  return given.startsWith("file://") ? fileURLToPath(given) : resolve(cwd, expandHome(given, process.env));
}

/** Arguments that agy might read otherwise than they were judged: `path` beside `Path`, or `..` after a link. */
function ambiguity(args: Wire, cwd: string): string | undefined {
  for (const key of Object.keys(args)) {
    const meant = JUDGED_ARGS.find((name) => name !== key && name.toLowerCase() === key.toLowerCase());
    if (meant && meant in args) return `Give ${meant} only once.`;
  }
  const forked = pathsIn(args).find((path) => new Set(placesOf(path, cwd)).size > 1);
  return forked && `${forked} could mean two places. Give the path without "..".`;
}

/** The model sees the hook folder as a workspace root. Only the attachments in it may be named, and not edited. */
function namesHookFolder({ kind, args, paths }: ToolUse, folder: HookFolder): boolean {
  const isAttachment = (path: string): boolean => kind !== "edit" && liesIn(folder.attachments, path);
  if (paths.some((path) => liesIn(folder.root, path) && !isAttachment(path))) return true;
  if (kind !== "execute" && kind !== "other") return false;
  return new RegExp(`${folder.name}(?![\\\\/]+attachments(?!\\S*\\.\\.))`).test(JSON.stringify(args));
}
