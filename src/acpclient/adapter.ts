import type { Failure } from "./errors.js";
import type { ToolCall, Usage } from "./events.js";
import type { Env, McpServer, Question } from "./request.js";

/** Where an agent is about to run: the host's environment with the request's on top, and the working folder. */
export interface Host {
  env: Env;
  cwd: string;
}

/** How to start an agent. */
export interface Launch {
  /** The program, then its arguments. */
  command: string[];
  /** Where the program came from, for people: `PATH`, a variable's name, an install folder. */
  source: string;
  /** Set on top of the host's environment. */
  env?: Env;
  /** Something the caller should know about this launch. It becomes a `notice` event. */
  notice?: string;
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

/** The end of a turn that the agent did not report as an error. */
export interface Ending {
  /** The text after the last tool call. */
  answer: string;
  /** The last message chunk, whole. */
  lastChunk: string;
  /** The last `_meta` of a `session_info_update` in this turn. */
  sessionMeta?: Wire;
  /** The prompt's reply. Absent when the agent has gone quiet without one. */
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
  /** Paths that it touches besides those in `locations` and diffs. */
  paths?: string[];
  /** As `server/tool`. */
  mcpTool?: string;
}

/** Puts a question to the caller. Resolves with the chosen option's id, or `undefined` when declined. */
export type Ask = (question: Question) => Promise<string | undefined>;

/** Finds and starts one vendor's agent, and explains its quirks. Only `name` and `locate` are required. */
export interface Adapter {
  readonly name: string;

  /** Reads the disk and starts nothing. Throws a `SubagentError` with `not_installed` when there is no program. */
  locate(host: Host): Launch | Promise<Launch>;
  /** Completes a launch just before it is used. May run short, bounded probes, such as for a version. */
  prepare?(launch: Launch, host: Host, signal: AbortSignal): Launch | Promise<Launch>;
  /** Reads the disk and starts nothing. */
  signIn?(host: Host): SignIn | Promise<SignIn>;
  /** The next step when the agent turns out to be signed out. */
  readonly signInHint?: string;
  /** Names of the vendor keys in the host's environment that this agent may see. */
  readonly credentials?: RegExp;

  /** Ids of modes in which the agent asks before it acts. The first that it offers is set in every session. */
  readonly askingModes?: readonly string[];
  /** For an agent that edits unasked in every other mode: preferred in a turn that can grant no edit and no command. */
  readonly readOnlyModes?: readonly string[];
  /** Config options, by id, that are set in every session that offers them. */
  readonly askingConfig?: Readonly<Record<string, string>>;
  /** The `_meta` of a request that opens a session. */
  sessionMeta?(agent: AgentInfo, host: Host): Wire | undefined;
  /** Throws a `SubagentError` for an MCP server that the agent would drop without a word. */
  checkMcpServer?(server: McpServer, host: Host): void;
  /** The agent counts tokens for the whole process, not for each turn. */
  readonly cumulativeUsage?: boolean;

  /** Sees each line of stderr and each line of stdout that is no frame. A failure ends the run at once. */
  failureInLog?(line: string): Failure | undefined;
  /** Recognises an error that arrived as answer text. An answer that only quotes one must pass. */
  failureInText?(ending: Ending): Failure | undefined;
  /** Explains an error reply better than the general rules do. */
  failureInReply?(error: RpcError): Failure | undefined;
  /** Whether a message chunk is the program's own status line. It then becomes a `notice` and stays out of the text. */
  isNotice?(chunk: string, turn: { cancelled: boolean }): boolean;

  /** Rewrites a tool frame before it is merged; `undefined` drops it. Must not change its argument. */
  amendTool?(frame: Wire): Wire | undefined;
  /** Called for permission requests with the merged call and the request's own tool frame. */
  toolFacts?(call: ToolCall, frame: Wire): ToolFacts | undefined;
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

/** An adapter, with the rules that hold across all vendors. */
export interface Agent {
  readonly adapter: Adapter;
  /** Names of all vendors' keys. Those that are not the adapter's `credentials` are withheld. */
  readonly vendorKeys: RegExp;
  /** Paths, as `/`-joined trailing or inner segments, that the `edit` level never grants: settings and hooks. */
  readonly protectedPaths: readonly string[];
  /** Matches what the caller asked for against the models on offer. */
  matchModel(wanted: { model: string; effort?: string }, offered: Choice[]): ModelMatch | undefined;
  /** The offered effort level nearest to the wanted one; `undefined` if that is no known level. */
  matchEffort(wanted: string, offered: Choice[]): string | undefined;
}
