import { existsSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { entriesOf, isInside, leadsInto, placesOf, projectFolders, projectTop, runsThrough } from "../paths.js";
import type { Level, Rules, TurnSettings } from "../request.js";
import { type Action, isEdit } from "./action.js";
import { type PlainCommand, plainCommands } from "./command-line.js";
import { lookedAt, matchesLine, matchesRule } from "./commands.js";
import { isEnvFile, untracked } from "./env-files.js";

/** Each `cd` may fail, which doubles the folders that the rest of a line may run in. */
const MOST_FOLDERS = 16;

export function rulesOf(allow: Level | Rules | undefined): Rules & { level: Level } {
  return typeof allow === "object" ? { ...allow, level: allow.level ?? "read" } : { level: allow ?? "read" };
}

/** Whether the level grants any edit and any command. */
export function grantsAnyWork(level: Level): boolean {
  return level === "workspace" || level === "all";
}

/** Whether these settings can grant nothing that changes anything. */
export function isReadOnly({ allow, onPermission }: TurnSettings): boolean {
  const { level, review, commands, editFolders, mcpTools } = rulesOf(allow);
  return level === "read" && !(onPermission || review || commands?.length || editFolders?.length || mcpTools?.length);
}

function holdsOptionLikeName(folder: string): boolean {
  return entriesOf(folder).some(({ name }) => name.startsWith("-"));
}

/** Judges actions by the caller's `allow`. Whatever it cannot place, it does not grant. */
export class Policy {
  readonly #rules: Rules & { level: Level };
  #readRoots: string[] | undefined;
  #editRoots: string[] | undefined;
  #guards: { tops: string[]; places: string[]; isNamed(way: string): boolean } | undefined;

  constructor(
    allow: Level | Rules | undefined,
    readonly cwd: string,
    private readonly protectedPaths: readonly string[],
  ) {
    this.#rules = rulesOf(allow);
  }

  get level(): Level {
    return this.#rules.level;
  }

  /** Why the action is not granted, or `undefined` if it is. */
  objection(action: Action): string | undefined {
    if (this.level === "all") return undefined;
    if (action.mcpTool !== undefined) return this.#mcpObjection(action.mcpTool);
    const isCommand = action.command !== undefined || action.kind === "execute";
    const isRead = action.kind === "read" || action.kind === "search";
    if (this.level === "workspace" && (isCommand || isRead || isEdit(action.kind))) return undefined;
    if (isCommand) return this.#commandObjection(action, this.#rules.review || action.isWayToRead);
    if (isEdit(action.kind)) return this.#editObjection(action);
    if (action.role === "bookkeeping") return undefined;
    if (isRead) return this.#readObjection(action.paths);
    if (action.kind === "fetch") return this.#rules.fetch ? undefined : "web access is not allowed";
    return `only the level "all" grants a tool of kind "${action.kind}"`;
  }

  /** Whether the rule `review` would grant the command. */
  onlyLooks(action: Action): boolean {
    return this.#commandObjection(action, true) === undefined;
  }

  #mcpObjection(tool: string): string | undefined {
    const matches = (rule: string): boolean =>
      rule.endsWith("/*") ? tool.startsWith(rule.slice(0, -1)) : rule === tool;
    return this.#rules.mcpTools?.some(matches) ? undefined : `no rule allows the MCP tool ${tool}`;
  }

  #commandObjection({ command, commandCwd = this.cwd }: Action, review = false): string | undefined {
    if (command === undefined) return "the request names no command";
    const { commands: rules = [], editFolders = [] } = this.#rules;
    // The same command line runs other code in another folder.
    const roots = this.#places([this.cwd, ...editFolders]);
    const elsewhere = (folder: string): string => `it would run in ${folder}, outside the allowed folders`;
    const isOutside = !leadsInto(roots, commandCwd, this.cwd);
    if (rules.some((rule) => matchesLine(rule, command))) return isOutside ? elsewhere(commandCwd) : undefined;
    if (rules.length === 0 && !review) return "no rule allows this command";
    if (isOutside) return elsewhere(commandCwd);
    const parts = plainCommands(command);
    if (!parts) return "no rule allows this command, which is more than a pipe or a chain of plain ones";

    const folders = new Set([resolve(this.cwd, commandCwd)]);
    for (const part of parts) {
      const [program, target = "-", ...rest] = part.words;
      if (part.globs.length > 0 && [...folders].some(holdsOptionLikeName))
        return "a file's name could become an option";
      if (program === "cd" && !/^[-+]/.test(target) && rest.length + part.globs.length === 0) {
        if (folders.size > MOST_FOLDERS || [...folders].some((from) => !leadsInto(roots, target, from))) {
          return elsewhere(target);
        }
        for (const from of [...folders]) folders.add(resolve(from, target));
      } else if (!rules.some((rule) => matchesRule(rule, part.words))) {
        if (review && [...folders].every((folder) => this.#looksFrom(folder, part))) continue;
        return `no rule allows ${parts.length === 1 ? "this command" : `the command \`${part.words.join(" ")}\``}`;
      }
    }
    return undefined;
  }

  #looksFrom(start: string, command: PlainCommand): boolean {
    const [program = "", flag, target = ".", ...rest] = command.words;
    const isMoved = program === "git" && flag === "-C";
    const folder = isMoved ? resolve(start, target) : start;
    const args = lookedAt(isMoved ? [program, ...rest] : command.words);
    // A project can hold a bare repository, whose own settings git would obey.
    const isBare = (place: string): boolean => ["HEAD", "refs"].every((name) => existsSync(join(place, name)));
    if (isMoved && !leadsInto(this.#places([this.cwd]), target, start)) return false;
    if (!args || (program === "git" && placesOf(folder, start).flatMap(projectFolders).some(isBare))) return false;
    // Of a glob only the folder before it is known. It must not be able to match `..` or a hidden file.
    const globs = command.globs.map((glob) => (/(^|\/)\.[^/]*[*?[]|[*?[].*\.\./.test(glob) ? "/" : glob));
    const named = args.map((arg) => (isAbsolute(arg) ? arg : `${folder}/${arg}`)).filter((path) => existsSync(path));
    const globbed = globs.map((glob) => resolve(folder, dirname(glob.replace(/[*?[].*/s, "x"))));
    return this.#readObjection([folder, ...named, ...globbed]) === undefined;
  }

  #readObjection(paths: string[]): string | undefined {
    if (paths.length === 0) return "the request names no path";
    const { readFolders = [], editFolders = [] } = this.#rules;
    this.#readRoots ??= this.#places([this.cwd, ...readFolders, ...editFolders]);
    const roots = this.#readRoots;
    const outside = paths.find((path) => !leadsInto(roots, path, this.cwd));
    if (outside !== undefined) return `${outside} is outside the folders that may be read`;
    if (this.level !== "read") return undefined;
    const isUnopened = (place: string): boolean => isEnvFile(basename(place)) && !roots.includes(place);
    const [secret] = untracked(this.#places(paths).filter(isUnopened), projectTop(this.cwd));
    return secret && `${secret} may hold secrets; to show it, name it in \`readFolders\``;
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
      isNamed: runsThrough(this.protectedPaths),
    };
    const { tops, places, isNamed } = this.#guards;
    return (
      tops.some((top) => isInside(top, place) && isNamed(relative(top, place))) ||
      places.some((guarded) => isInside(guarded, place))
    );
  }

  #places(folders: string[]): string[] {
    return folders.flatMap((folder) => placesOf(resolve(this.cwd, folder), this.cwd));
  }
}
