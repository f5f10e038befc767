import { statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isInside, leadsInto, placesOf, projectFolders, runsThrough } from "../paths.js";
import type { Level, Rules, TurnSettings } from "../request.js";
import { type Action, isEdit } from "./action.js";
import { commandMatches } from "./commands.js";

function rulesOf(allow: Level | Rules | undefined): Rules {
  return typeof allow === "object" ? allow : { level: allow };
}

/** Whether these settings can grant nothing that changes anything. */
export function isReadOnly({ allow, onPermission }: TurnSettings): boolean {
  const { level = "read", commands, editFolders, mcpTools } = rulesOf(allow);
  return level === "read" && !onPermission && !commands?.length && !editFolders?.length && !mcpTools?.length;
}

/** Judges actions by the caller's `allow`. Whatever it cannot place, it does not grant. */
export class Policy {
  readonly #rules: Rules;
  #readRoots: string[] | undefined;
  #editRoots: string[] | undefined;
  #guards: { tops: string[]; places: string[] } | undefined;

  constructor(
    allow: Level | Rules | undefined,
    readonly cwd: string,
    private readonly protectedPaths: readonly string[],
  ) {
    this.#rules = rulesOf(allow);
  }

  get level(): Level {
    return this.#rules.level ?? "read";
  }

  /** Why the action is not granted, or `undefined` if it is. */
  objection(action: Action): string | undefined {
    if (this.level === "all") return undefined;
    if (action.mcpTool !== undefined) return this.#mcpObjection(action.mcpTool);
    if (action.command !== undefined || action.kind === "execute") return this.#commandObjection(action);
    if (isEdit(action.kind)) return this.#editObjection(action);
    if (action.role === "bookkeeping") return undefined;
    if (action.kind === "read" || action.kind === "search") return this.#readObjection(action.paths);
    if (action.kind === "fetch") return this.#rules.fetch ? undefined : "web access is not allowed";
    return `only the level "all" grants a tool of kind "${action.kind}"`;
  }

  #mcpObjection(tool: string): string | undefined {
    const matches = (rule: string): boolean =>
      rule.endsWith("/*") ? tool.startsWith(rule.slice(0, -1)) : rule === tool;
    return this.#rules.mcpTools?.some(matches) ? undefined : `no rule allows the MCP tool ${tool}`;
  }

  #commandObjection({ command, commandCwd }: Action): string | undefined {
    if (command === undefined) return "the request names no command";
    if (!this.#rules.commands?.some((rule) => commandMatches(rule, command))) return "no rule allows this command";
    if (commandCwd === undefined) return undefined;
    // The same command line runs other code in another folder.
    const roots = this.#places([this.cwd, ...(this.#rules.editFolders ?? [])]);
    return leadsInto(roots, commandCwd, this.cwd)
      ? undefined
      : `it would run in ${commandCwd}, outside the allowed folders`;
  }

  #readObjection(paths: string[]): string | undefined {
    if (paths.length === 0) return "the request names no path";
    const { readFolders = [], editFolders = [] } = this.#rules;
    this.#readRoots ??= this.#places([this.cwd, ...readFolders, ...editFolders]);
    const roots = this.#readRoots;
    const outside = paths.find((path) => !leadsInto(roots, path, this.cwd));
    return outside === undefined ? undefined : `${outside} is outside the folders that may be read`;
  }

  #editObjection({ kind, paths }: Action): string | undefined {
    this.#editRoots ??= this.#places([
      ...(this.level === "edit" ? [this.cwd] : []),
      ...(this.#rules.editFolders ?? []),
    ]);
    const roots = this.#editRoots;
    if (roots.length === 0) return "the policy is read-only";
    if (paths.length === 0) return "the request names no path";
    for (const path of paths) {
      if (!leadsInto(roots, path, this.cwd)) return `${path} is outside the folders that may be edited`;
      const places = placesOf(path, this.cwd);
      if ([resolve(this.cwd, path), ...places].some((place) => this.#isProtected(roots, place))) {
        return `${path} holds version control data, settings or hooks`;
      }
      if (kind !== "edit" && places.some((place) => statSync(place, { throwIfNoEntry: false })?.isDirectory())) {
        return `${path} is a whole folder, which may hold protected files`;
      }
    }
    return undefined;
  }

  #isProtected(roots: string[], place: string): boolean {
    this.#guards ??= {
      // Names count from the top of the project, so that a `cwd` of `.git/hooks` opens nothing.
      tops: roots.map((root) => (root === this.cwd ? (projectFolders(root).at(-1) as string) : root)),
      // A protected name may itself be a link to an innocent-looking place.
      places: this.#places(roots.flatMap((root) => this.protectedPaths.map((name) => join(root, name)))),
    };
    const isNamed = (top: string): boolean =>
      isInside(top, place) && runsThrough(relative(top, place), this.protectedPaths);
    return this.#guards.tops.some(isNamed) || this.#guards.places.some((guarded) => isInside(guarded, place));
  }

  #places(folders: string[]): string[] {
    return folders.flatMap((folder) => placesOf(resolve(this.cwd, folder), this.cwd));
  }
}
