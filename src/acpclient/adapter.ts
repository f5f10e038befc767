import type { Failure } from "./errors.js";
import type { ToolCall, Usage } from "./events.js";
import type { Env, McpServer, Question } from "./request.js";

/** Where an agent is about to run: the host's environment with the request's on top, and the working folder. */
export interface Site {
  env: Env;
  cwd: string;
  /** The caller vouches for the project's own settings and hooks. */
  trust?: boolean;
  /** In a worktree: the caller's own folder that `cwd` stands for. */
  origin?: string;
  /** Those that the session will have. A launch that depends on them sets `isForItsServers`. */
  mcpServers?: McpServer[];
}

/** How to start an agent. */
export interface Launch {
  /** The program, then its arguments. */
  command: string[];
  /** Where the program came from, for people: `PATH`, a variable's name, an install folder. */
  source: string;
  /** Set on top of the host's environment. */
  env?: Env;
  /** Something the caller should know about this launch. */
  notice?: string;
  /** The model that it starts with, for an agent that will not say. */
  model?: string;
  /** The project's instruction files that the agent will not read by itself. The client gives them to the model. */
  instructionFiles?: string[];
  /** The project's hooks that it cannot be told to leave out. A sandbox hides them; with none the run is refused. */
  hooks?: string[];
  /** The sign-in method to choose with `authenticate`, unless the caller names one. */
  authMethod?: string;
  /** The process serves only a session with as many MCP servers as the site has, and of the same kinds. */
  isForItsServers?: boolean;
  /** Where to keep the code that it compiles with Node's `enableCompileCache()`, which would go with its temp folder. */
  compileCache?: string;
  /** Corrects what the agent says in `initialize` that it can do. */
  amendCapabilities?(stated: Wire): Wire;
}

/** What a sign-in needs that other agents are not given, as one through a cloud provider does. */
export interface SignInNeeds {
  /** Files and folders to read. */
  files?: string[];
  variables?: string[];
}

/** What the disk says about an agent's sign-in. Only `signed_out` stops a run. */
export interface SignIn {
  state: "ready" | "signed_out" | "unknown";
  /** What was found or is missing, naming the file or variable. */
  detail: string;
  /** The step that mends it. */
  hint?: string;
}

/** A JSON object from the agent, unchecked. */
export type Wire = Record<string, unknown>;

/** What the agent said of itself in `initialize`. */
export interface AgentInfo {
  name?: string;
  version?: string;
}

/** An error reply from the agent. */
export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

/** The end of a turn that the agent did not report as an error, or as one with no cause. */
export interface Ending {
  /** What was said since the last tool call. */
  answer: string;
  /** The last message chunk, whole. */
  lastChunk: string;
  /** The last `_meta` of a `session_info_update` in this turn. */
  sessionMeta?: Wire;
  /** The prompt's reply, or the `data` of an error that gives no cause. Absent when the agent has gone quiet without one. */
  reply?: Wire;
  usage?: Usage;
}

/** What a vendor's tool call means, where the protocol's own fields do not say. */
export interface ToolFacts {
  kind?: ToolCall["kind"];
  /** The whole command line that it would run. */
  command?: string;
  /** The folder that the command would start in. */
  commandCwd?: string;
  /** The agent has no other way to read a file, so a command that only looks needs no rule. */
  isWayToRead?: boolean;
  /** Paths that it touches besides those in `locations` and diffs. */
  paths?: string[];
  /** As `server/tool`. */
  mcpTool?: string;
  /**
   * `bookkeeping` changes only the agent's own notes, such as a to-do list: it needs no grant and does not end an answer.
   * While a `delegation` is open, the text is a subagent's and never the answer.
   */
  role?: "bookkeeping" | "delegation";
}

/** What one of a vendor's frames means beyond the protocol. */
export interface Sign {
  /** The message under way was `abandoned` for a new attempt, or is `continued` under the next message id. */
  message?: "abandoned" | "continued";
  notice?: string;
  /** A normal ending is now this failure. `null` takes that back. */
  failure?: Failure | null;
  /** The tokens of one model call. Their sum takes the place of the reply's figure. */
  usage?: Usage;
  /** The model that is really answering. */
  model?: string;
}

/** What a session is opened with, for a vendor that has its own way to be told. */
export interface Opening {
  instructions?: string;
  /** What this process may cost, in US dollars, before the agent should stop by itself. */
  costLeft?: number;
}

/** Puts a question to the caller. Resolves with the chosen option's id or the free text; `undefined` when declined. */
export type Ask = (question: Question) => Promise<string | undefined>;

/** Finds and starts one vendor's agent, and explains its quirks. Only `name` and `locate` are required. */
export interface Adapter {
  readonly name: string;
  /** Its id in the ACP registry. */
  readonly registryId?: string;
  /** What tells it from other agents of the same name. */
  readonly command?: string | readonly string[];

  /** Reads the disk and starts nothing. Throws a `SubagentError` with `not_installed` when there is no program. */
  locate(site: Site): Launch | Promise<Launch>;
  /** Completes a launch just before it is used. May run short, bounded probes, such as for a version. */
  prepare?(launch: Launch, site: Site, signal: AbortSignal): Launch | Promise<Launch>;
  /** Reads the disk and starts nothing. */
  signIn?(site: Site): SignIn | Promise<SignIn>;
  /** The next step when the agent turns out to be signed out. */
  readonly signInHint?: string;
  /** Names of its vendor's keys, which it inherits. Those of a built-in adapter are withheld from all other agents. */
  readonly credentials?: RegExp;
  /** Its settings and hooks, as `/`-joined segments at any depth. Only `editFolders` and the level `all` open them. */
  readonly protectedPaths?: readonly string[];
  /**
   * The folders that it writes to, which a sandbox leaves writable but for the settings right inside them. Those of a
   * built-in adapter are hidden from all other agents. Without this field they are guessed from the program's name.
   */
  state?(site: Site): string[];
  /** Folders in its state that hold what its other processes run. In a sandbox it gets empty ones of its own. */
  privateState?(site: Site): string[];
  signInNeeds?(site: Site): SignInNeeds;
  /** The hosts or addresses of its own service, which stay reachable when the network is limited. */
  hosts?(site: Site): (string | undefined)[];

  /** Ids of modes in which the agent asks before it acts. The first that it offers is set in every session. */
  readonly askingModes?: readonly string[];
  /** For an agent that edits unasked in every other mode: preferred in a turn that can grant no edit and no command. */
  readonly readOnlyModes?: readonly string[];
  /** For an agent with a sandbox of its own: preferred in a turn that grants any edit and any command. */
  readonly workspaceModes?: readonly string[];
  /** The commands that it runs unasked are held by a read-only sandbox of its own. */
  readonly confinesCommands?: boolean;
  /** Config options, by id, that are set in every session that offers them. */
  readonly askingConfig?: Readonly<Record<string, string>>;
  /** The `_meta` of our capabilities in `initialize`. */
  readonly clientMeta?: Wire;
  /** The `_meta` of a request that opens a session. */
  sessionMeta?(agent: AgentInfo, site: Site, opening: Opening): Wire | undefined;
  /** Whether, with these capabilities, its `sessionMeta` carries the instructions. */
  takesInstructions?(capabilities: Wire): boolean;
  /** Throws a `SubagentError` for an MCP server that the agent would drop without a word. */
  checkMcpServer?(server: McpServer, site: Site): void;
  /** Names under which it would drop a host's tool without a word. */
  readonly reservedTools?: readonly string[];
  /** The agent counts tokens for the whole process, not for each turn. */
  readonly cumulativeUsage?: boolean;
  /** Whether a reply's figure is that of the last model call alone. A turn that used tools then has none. */
  countsLastCall?(reply: { usage: Usage; agent: AgentInfo; contextUsed?: number }): boolean;
  /** What it is known not to report in time. A budget for that is refused before it starts. */
  readonly unreported?: readonly ("tokens" | "costUsd")[];
  /** It keeps all that a cancelled turn has done, so it can be stopped before a tool call to be steered. */
  readonly keepsCancelledWork?: boolean;
  /** For one that stays after its stdin has closed: how long it needs to put its work away before it is told to end. */
  readonly tidiesWithinMs?: number;
  /** The agent drops a cancelled prompt from its history, so the session's next prompt repeats it. */
  readonly forgetsCancelledTurn?: boolean;

  /** In the stderr of an agent that died before its handshake: another copy was in its way, so it is started again. */
  readonly lostRace?: RegExp;
  /** Sees each line of stderr and each line of stdout that is no frame. A failure ends the run at once. */
  failureInLog?(line: string): Failure | undefined;
  /** Sees the same lines, and words what the caller should know of one. */
  noticeInLog?(line: string): string | undefined;
  /** Recognises an error that arrived as answer text. An answer that only quotes one must pass. */
  failureInText?(ending: Ending): Failure | undefined;
  /** Explains an error reply better than the general rules do. */
  failureInReply?(error: RpcError): Failure | undefined;
  /** Whether a message chunk is the program's own status line. It then becomes a `notice` and stays out of the text. */
  isNotice?(chunk: string, turn: { cancelled: boolean }): boolean;
  /** Makes one session's reader, which sees each update, the params of each other notification, and `{ stderr }`. */
  signs?(): (frame: Wire) => Sign | undefined;

  /** Rewrites a tool frame before it is merged; `undefined` drops it. Must not change its argument. */
  amendTool?(frame: Wire): Wire | undefined;
  /**
   * Called with the merged call, and the tool frame that announced it or asks permission for it. With a request come
   * the names of the session's MCP servers.
   */
  toolFacts?(call: ToolCall, frame: Wire, servers?: string[]): ToolFacts | undefined;
  /** Whether a permission request is really a question. */
  isQuestion?(call: ToolCall): boolean;
  /** Answers the vendor's own requests, by method. Any other gets "method not found". */
  readonly requests?: Readonly<Record<string, (params: Wire, ask: Ask) => unknown>>;
}

/** A model or an effort level that an agent offers. */
export interface Choice {
  id: string;
  label: string;
}

export interface ModelMatch {
  id: string;
  /** The effort that the caller asked for, if the id does not carry it. */
  effort?: string;
  /** The effort to use when the caller asked for none and the agent has such a setting. */
  defaultEffort?: string;
}

/** An adapter, with what all adapters declare together. */
export interface ResolvedAdapter {
  readonly adapter: Adapter;
  /** Whether a variable holds some vendor's key. */
  isVendorKey(name: string): boolean;
  readonly protectedPaths: readonly string[];
  /** The agent's own state, as declared or guessed from its command, and where other vendors keep their sign-ins. */
  foldersOf(site: Site, command: string[]): { own: string[]; foreign: string[] };
  /** Matches what the caller asked for against the models on offer. */
  matchModel(wanted: { model: string; effort?: string }, offered: Choice[]): ModelMatch | undefined;
  /** The offered effort level nearest to the wanted one; `undefined` if that is no known level. */
  matchEffort(wanted: string, offered: Choice[]): string | undefined;
}
