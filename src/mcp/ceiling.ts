import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { relative, resolve } from "node:path";
import { isInside } from "../acpclient/paths.js";
import { type AgentRef, LEVELS, type Level, oneLine, type Request, type Rules, type Worktree } from "../index.js";
import { invalid } from "../request/check-fields.js";
import type { Agents } from "./agents.js";

/** The most that the person who started the server allows. All that a model asks for passes through here. */
export class Ceiling {
  /** Real paths. The first is the default. */
  readonly folders: string[];
  /** From the lowest to the highest that may be asked for. */
  readonly levels: Level[];
  readonly #worktrees: string[] = [];

  /** The folders in `rules` must be absolute, or a model could move them by its choice of `cwd`. */
  constructor(
    readonly agents: Agents,
    folders: string[] | undefined,
    private readonly rules: Rules,
  ) {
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
   * A run's check. The user's `standing` one holds for every run that may edit. A model may add a command that its
   * subagent could have run too.
   */
  check(
    wanted: string | undefined,
    { level, editFolders, commands = [] }: Rules,
    standing: Request["check"],
  ): Request["check"] {
    const own = level !== "read" || editFolders?.length ? standing : undefined;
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

  /** The real path of a folder that a subagent may work in. A refusal does not tell what exists outside. */
  folder(wanted = "."): string {
    const real = realFolder(resolve(this.folders[0] as string, wanted));
    if (real && [...this.folders, ...this.#worktrees].some((root) => isInside(root, real))) return real;
    throw invalid(
      `${JSON.stringify(oneLine(wanted, 400))} is not an existing folder inside: ${this.folders.join(", ")}.`,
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
    "Say where subagents may work: subagent mcp --folder /path/to/project",
  );
}

function realFolder(path: string): string | undefined {
  try {
    return statSync(path).isDirectory() ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}
