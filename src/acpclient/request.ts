import type { Wire } from "./adapter.js";
import type { Failure } from "./errors.js";
import type { ToolCall } from "./events.js";

/** Environment variables; `undefined` removes one. */
export type Env = Record<string, string | undefined>;

/** From the narrowest to the widest. `workspace` grants any edit and any command, and needs a sandbox. */
export const LEVELS = ["read", "edit", "workspace", "all"] as const;

export type Level = (typeof LEVELS)[number];

/** A level, and what is granted beyond it. */
export interface Rules {
  /** `read` when absent. */
  level?: Level;
  /** A line is granted if each of its commands is. A rule that ends in ` *` takes further plain arguments. */
  commands?: string[];
  /** Commands that only look at the project, such as `git diff`, `git log` and `rg`. */
  review?: boolean;
  /** Further folders to read, absolute or relative to `cwd`. */
  readFolders?: string[];
  /** Further folders to read and edit. */
  editFolders?: string[];
  /** Web fetches and searches. */
  fetch?: boolean;
  /** MCP tools, as `server/tool` or `server/*`. */
  mcpTools?: string[];
}

/** A tool call that the policy does not grant. */
export interface PermissionRequest extends ToolCall {
  command?: string;
  /** The folder that the command would start in, if the agent says. */
  commandCwd?: string;
  /** As `server/tool`. */
  mcpTool?: string;
  /** Why the policy did not grant it. */
  reason: string;
}

export interface Question {
  text: string;
  /** With none, the answer is free text. */
  options: { id: string; label: string }[];
}

/** `signal` aborts when the turn no longer needs the answer. */
export interface CallbackContext {
  signal: AbortSignal;
}

/** A file's path, absolute or relative to `cwd`, or content held in memory. */
export type Attachment = string | { name: string; mimeType: string; data: Uint8Array | string };

export type McpServer =
  | { name: string; command: string; args?: string[]; env?: Record<string, string> }
  | { name: string; url: string; type?: "http" | "sse"; headers?: Record<string, string> };

/** A Zod schema, or any other Standard Schema that can describe itself as JSON Schema. */
export interface TypedSchema<Output> {
  readonly "~standard": { readonly types?: { readonly output: Output } | undefined };
}

export type Schema<Output = unknown> = TypedSchema<Output> | Record<string, unknown>;

/** A function of the host that the agent may call. What it returns goes to the model, as text or as JSON. So does a throw. */
// biome-ignore lint/suspicious/noExplicitAny: a JSON Schema gives its input no type.
export interface Tool<Input = any> {
  description: string;
  /** The schema of an object. Without it the tool takes no input. */
  input?: Schema<Input>;
  run(input: Input, context: CallbackContext): unknown;
}

/** Tools by name. `Inputs` is inferred from their schemas. */
// biome-ignore lint/suspicious/noExplicitAny: as above.
export type AnyInputs = Record<string, any>;
export type Tools<Inputs = AnyInputs> = { [Name in keyof Inputs]: Tool<Inputs[Name]> };

/** Caps on what is spent. Past one, the work stops with `budget_exceeded`. */
export interface Budget {
  toolCalls?: number;
  tokens?: number;
  costUsd?: number;
}

/** What a sandbox has beyond that which follows from `allow`. Paths are absolute, start with `~`, or start from `cwd`. */
export interface SandboxOptions {
  /** Files and folders to show although they would be hidden. */
  read?: string[];
  /** Files and folders that may be changed. */
  write?: string[];
  /** Files and folders to keep out of sight. */
  hide?: string[];
  /** The only hosts that can be reached besides the agent's own service, such as `*.example.com` or `127.0.0.1:5432`. */
  network?: string[];
}

/** What is fixed when the agent's process starts. */
export interface ProcessOptions {
  /** The folder that the agent works in; the host's own by default. */
  cwd?: string;
  /** Added to the host's environment. Other vendors' keys, and below `all` any secrets, reach the agent only from here. */
  env?: Env;
  /** By default there is one below `allow: "all"`, wherever it can be had. `true` or an object insists. */
  sandbox?: boolean | SandboxOptions;
  /** Whether the project's own settings and hooks apply. */
  trust?: boolean;
  /** The id of one of the agent's own sign-in methods, which is chosen with `authenticate` before a session opens. */
  authMethod?: string;
  /** From spawn to an open session. Default 90 s. */
  startTimeoutMs?: number;
  /** From closing the agent's stdin to killing what is left. Default 3 s. */
  shutdownTimeoutMs?: number;
  /** A file that gets the wire traffic, redacted, for bug reports. */
  record?: string;
}

/** What a session sets for all its turns, and a turn may set for itself. */
export interface TurnSettings {
  /** An alias such as `flash` or `3.1 pro high`, or an exact id or label. */
  model?: string;
  /** How hard the model thinks, such as `low`, `medium` or `high`. */
  effort?: string;
  /** What is granted when the agent asks. Default `read`. */
  allow?: Level | Rules;
  /** Decides what `allow` does not grant. Only `true` grants, once; a throw denies. */
  onPermission?: (request: PermissionRequest, context: CallbackContext) => boolean | Promise<boolean>;
  /** Returns the chosen option's id or label, the text for a question with no options, or `undefined` to decline. */
  onQuestion?: (question: Question, context: CallbackContext) => string | undefined | Promise<string | undefined>;
  budget?: Budget;
  /** For the whole turn. Default 30 min. */
  timeoutMs?: number;
  /** For silence from the agent. Default 5 min. */
  idleTimeoutMs?: number;
  /** For silence while a tool is open. Default three times `idleTimeoutMs`. */
  toolTimeoutMs?: number;
  /** From a cancel to killing an agent that ignores it. Default 3 s. */
  cancelTimeoutMs?: number;
}

/** How a new worktree is made. */
export interface WorktreeOptions {
  /** A commit, branch or tag to start from. By default it starts from your files as they are now. */
  base?: string;
  /** Ignored files to copy in, as patterns of .gitignore from the repository's top, beside those in `.worktreeinclude`. */
  copy?: string[];
  /** A command line that runs at its top first, with no sandbox. What it changes is no part of the diff. */
  setup?: string;
  /** Whether installed dependencies, such as `node_modules`, are there. Default true. */
  dependencies?: boolean;
}

/** A worktree that exists: the object, or a result's `worktree`. */
export interface WorktreeRef {
  id: string;
  path?: string;
  cwd?: string;
}

/** Returns nothing if the work will do, or else the complaint. A throw is a complaint too. */
export type CheckFunction = (
  context: CallbackContext & { cwd: string; answer: string },
  // biome-ignore lint/suspicious/noConfusingVoidType: a function that only asserts returns void.
) => string | void | Promise<string | void>;

export interface SessionOptions<Inputs = AnyInputs> extends ProcessOptions, TurnSettings {
  /** A role, added to the vendor's own prompt. It holds for all turns, and after a resume until another is given. */
  instructions?: string;
  /** Functions of the host. Passing one grants it. */
  tools?: Tools<Inputs>;
  /** Work in a new git worktree and branch, or in one that exists. */
  worktree?: boolean | WorktreeOptions | WorktreeRef;
  /** The `sessionId` of an earlier result. */
  resume?: string;
  mcpServers?: McpServer[];
  /** Aborting it stops the opening, or closes the open session. */
  signal?: AbortSignal;
}

export interface TurnRequest<Output = unknown> extends TurnSettings {
  prompt: string;
  attachments?: Attachment[];
  /** The answer must be JSON of this shape; the checked value comes back in `output`. */
  schema?: Schema<Output>;
  /** How often a wrong answer is sent back with the reason. Default 2. */
  schemaRetries?: number;
  /** A command line or a function that must pass once the agent is done. A failure goes back to the agent. */
  check?: string | CheckFunction;
  /** How often it goes back. Default 2. */
  checkRetries?: number;
  /** Aborting it cancels the turn. */
  signal?: AbortSignal;
}

/** One turn in a session of its own. */
export interface Request<Output = unknown, Inputs = AnyInputs>
  extends Omit<SessionOptions<Inputs>, "signal">,
    TurnRequest<Output> {
  /** After a success, merge the worktree's changes into your files and remove it. Implies a worktree. */
  apply?: boolean;
}

/** Decides whether an answer ends its turn. */
export interface Review {
  /** Goes at the end of the first prompt. */
  brief: string;
  /** Accepts the answer of the given try, counted from 1, or fails the turn, or gives the prompt of a further round. */
  judge(answer: string, tries: number): Promise<{ output: unknown } | { failure: Failure } | { prompt: string }>;
}

/** A folder that shows `lower` in a sandbox. What is written to it goes to `upper`, unless that is another's to write. */
export interface Layer {
  path: string;
  lower: string;
  upper: string;
  work: string;
  isBorrowed: boolean;
}

/** What a worktree adds to the folder that an agent works in. */
export interface Place {
  id: string;
  /** The caller's own folder that `cwd` stands for. */
  origin: string;
  /** The dependencies that the sandbox is to mount. */
  layers: Layer[];
  /** For the agent's process, once its program has been found. */
  env: Env;
  onTurn(sessionId: string, prompt: string): void;
}

/** The MCP server under which agents know the host's tools. */
export const TOOL_SERVER = "caller";

/** A tool whose schema is compiled. `call` checks the input first. */
export interface HostTool {
  name: string;
  description: string;
  inputSchema: Wire;
  call(input: unknown, context: CallbackContext): Promise<unknown>;
}

/** Serves the host's tools to one session. */
export interface ToolHost {
  /** For an agent that takes no MCP over ACP. */
  server: McpServer & { url: string };
  /** The reply to an `mcp/message`. `notify` sends the params of a notification of that name. */
  answer(params: Wire, withdrawn: AbortSignal, notify: (params: Wire) => void): Promise<Wire>;
  /** Runs a tool as part of the turn under way. The session sets it. */
  attend(run: (context: CallbackContext) => unknown, withdrawn: AbortSignal): Promise<unknown>;
  close(): void;
}

// The client takes only what has been checked, with real, absolute paths.
export type CheckedSessionOptions = SessionOptions & {
  cwd: string;
  place?: Place;
  hostTools?: HostTool[];
  toolHost?: ToolHost;
  /** For a session of one turn: how much that may cost. */
  costLeft?: number;
};
export type CheckedTurn = TurnRequest & { review?: Review };
export type CheckedRequest = Request & CheckedSessionOptions & CheckedTurn;
