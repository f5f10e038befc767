import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import { isInside, leadsInto } from "../acpclient/paths.js";
import {
  type AgentRef,
  LEVELS,
  type Level,
  oneLine,
  type PoolOptions,
  type Request,
  type Rules,
  validateRequest,
  type Worktree,
} from "../index.js";
import { invalid } from "../request/check-fields.js";
import type { Agents } from "./agents.js";

/** All that the person who started an MCP server or a worker has set. */
export interface Bounds {
  ceiling: Ceiling;
  /** The same for every run. */
  settings: Pick<Request, "env" | "sandbox" | "trust" | "budget" | "timeoutMs" | "idleTimeoutMs">;
  /** How a new worktree is made, and the check of every run that may edit. */
  work: Pick<Request, "worktree" | "check" | "checkRetries">;
  limits: PoolOptions;
}

/** A mistake in them is for that person to see at the start, not for a caller to meet with every task. */
export function checkBounds({ ceiling, settings, work }: Bounds): void {
  for (const agent of ceiling.agents.values()) {
    validateRequest(agent, { ...settings, ...work, prompt: "-", cwd: ceiling.folders[0], allow: ceiling.allow() });
  }
}

/** The most that such a person allows. All that a model or a task asks for passes through here. */
export class Ceiling {
  /** Real paths. The first is the default. */
  readonly folders: string[];
  /** From the lowest to the highest that may be asked for. */
  readonly levels: Level[];
  readonly #worktrees: string[] = [];

  private readonly rules: Rules;

  constructor(
    readonly agents: Agents,
    folders: string[] | undefined,
    rules: Rules,
  ) {
    // Or a caller could move them by its choice of `cwd`.
    const [readFolders, editFolders] = [rules.readFolders, rules.editFolders].map((list) =>
      list?.map((one) => resolve(one)),
    );
    this.rules = { ...rules, readFolders, editFolders };
    this.folders = folders?.map(givenFolder) ?? [defaultFolder()];
    this.levels = LEVELS.slice(0, LEVELS.indexOf(rules.level ?? "read") + 1);
  }

  agent(name: string): AgentRef {
    const agent = this.agents.get(name);
    if (agent) return agent;
    throw invalid(
      `The agent "${oneLine(name)}" is not offered.`,
      `Choose from: ${[...this.agents.keys()].join(", ")}.`,
    );
  }

  /** Below the highest level, `read` loses the further folders to edit. The other rules hold at every level. */
  allow(level: Level = "read"): Rules {
    if (!this.levels.includes(level)) {
      throw invalid(`allow "${level}" is above this server's ceiling.`, "Only the user can raise it, with --allow.");
    }
    if (level !== "read" || this.levels.length === 1) return { ...this.rules, level };
    const { editFolders = [], readFolders = [], ...rest } = this.rules;
    return { ...rest, level, readFolders: [...readFolders, ...editFolders] };
  }

  /**
   * Throws unless a caller may have exactly these rules. Their folders start from `cwd`, and may lie in it unless that
   * `isElsewhere`: a worktree of another revision has other links. Returns the rules that the ceiling itself has.
   */
  admit(wanted: Rules, cwd: string, isElsewhere: boolean): Rules {
    this.allow(wanted.level);
    const { level = "read", commands = [], readFolders = [], editFolders = [], mcpTools = [] } = this.rules;
    if (level === "all") return this.rules;
    const outside = (folders: string[] = [], roots: string[]): string | undefined => {
      const real = roots.flatMap((root) => realFolder(root) ?? []);
      const isNear = (folder: string): boolean => isElsewhere && isInside(cwd, resolve(cwd, folder));
      return folders.find((folder) => isNear(folder) || !leadsInto(real, folder, cwd));
    };
    const hasTool = (tool: string): boolean => mcpTools.includes(tool) || mcpTools.includes(tool.replace(/\/.*/, "/*"));
    const isAnyCommand = level === "workspace";
    const excess = Object.entries({
      "--allow-command": !isAnyCommand && wanted.commands?.find((line) => !commands.includes(line)),
      "--allow-review": !isAnyCommand && wanted.review && !this.rules.review && "review",
      "--allow-fetch": wanted.fetch && !this.rules.fetch && "fetch",
      "--allow-mcp": wanted.mcpTools?.find((tool) => !hasTool(tool)),
      "--allow-read": outside(wanted.readFolders, [...this.folders, ...readFolders, ...editFolders]),
      "--allow-edit": outside(wanted.editFolders, [...(level === "read" ? [] : this.folders), ...editFolders]),
    }).find(([, rule]) => rule);
    if (!excess) return this.rules;
    const message = `The rule ${JSON.stringify(oneLine(String(excess[1])))} is above this server's ceiling.`;
    throw invalid(message, `Only the user can raise it, with ${excess[0]}.`);
  }

  /**
   * A run's check. The user's `standing` one holds for every run that may edit. A model may add a command that its
   * subagent could have run too, or that the last argument's rules grant.
   */
  check(
    wanted: string | undefined,
    rules: Rules,
    standing: Request["check"],
    { level, commands = [] }: Rules = rules,
  ): Request["check"] {
    const own = rules.level !== "read" || rules.editFolders?.length ? standing : undefined;
    if (wanted === undefined) return own;
    if (level !== "workspace" && level !== "all" && !commands.includes(wanted)) {
      const named = commands.filter((line) => !line.endsWith(" *")).map((line) => JSON.stringify(line));
      throw invalid(
        "That check is no command that this run may use.",
        `Ask for allow "workspace" if it is offered, or choose from: ${named.join(", ") || "none"}.`,
      );
    }
    return own && own !== wanted ? `(${own}\n) && (${wanted}\n)` : wanted;
  }

  /** What applying a worktree may change in the user's files; `undefined` if nothing. */
  get landing(): Rules | undefined {
    const { level = "read", editFolders = [] } = this.rules;
    if (level === "read" && editFolders.length === 0) return undefined;
    return level === "all" ? { level } : { editFolders: [...(level === "read" ? [] : this.folders), ...editFolders] };
  }

  /** Whether a worktree was made of an allowed folder. */
  covers({ origin, path, cwd }: Worktree): boolean {
    return this.folders.some((root) => isInside(root, resolve(origin, relative(path, cwd))));
  }

  holds(path: string): boolean {
    const real = realFolder(path);
    return real !== undefined && [...this.folders, ...this.#worktrees].some((root) => isInside(root, real));
  }

  /** The real path of a folder that a subagent may work in. A refusal does not tell what exists outside. */
  folder(wanted = "."): string {
    const real = realFolder(resolve(this.folders[0] ?? "/", wanted));
    if (real && this.holds(real)) return real;
    throw invalid(
      `${JSON.stringify(oneLine(wanted, 400))} is not an existing folder inside: ${this.folders.join(", ") || "none"}.`,
      "Choose one inside. Only the user can add folders, with --folder.",
    );
  }

  /** Opens the copy that a run has made of an allowed folder, for review or further work. */
  admitWorktree(cwd: string): void {
    this.#worktrees.push(cwd);
  }

  describe(): string[] {
    const { commands, review, readFolders, editFolders, fetch, mcpTools } = this.rules;
    return Object.entries({
      "Folders to work in": this.folders,
      "Levels of allow": this.levels,
      "Commands that may be run": commands?.map((command) => JSON.stringify(command)),
      "Commands that only look, such as git diff, git log and rg": review ? ["allowed"] : undefined,
      "Further folders to read": readFolders,
      "Further folders to edit": editFolders,
      "Web access": fetch ? ["allowed"] : undefined,
      "MCP tools that may be called": mcpTools,
    }).flatMap(([title, items]) => (items?.length ? `${title}: ${items.join(", ")}` : []));
  }
}

function givenFolder(folder: string): string {
  const real = folder && realFolder(resolve(folder));
  if (real) return real;
  throw invalid(`--folder ${JSON.stringify(folder)} is not an existing folder.`, "Give the project's folder.");
}

// Desktop hosts start their servers in the root or the home folder, which nobody chose to open to a model.
function defaultFolder(): string {
  const here = givenFolder(".");
  if (!isInside(here, realFolder(homedir()) ?? homedir())) return here;
  throw invalid(
    `The server was started in ${here}, which holds your whole home folder.`,
    "Say where subagents may work: add --folder /path/to/project",
  );
}

function realFolder(path: string): string | undefined {
  try {
    return statSync(path).isDirectory() ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}
