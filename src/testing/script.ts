import type { RpcError, Wire } from "../acpclient/adapter.js";
import type { PlanEntry, Usage } from "../acpclient/events.js";

export interface PermissionOption {
  optionId: string;
  name: string;
  kind: string;
}

/** What every tool step takes. The tool has its effect only if the client picks an `allow_*` option. */
export interface ToolOptions {
  /** Whether to request permission first. By default all but `read` do. */
  ask?: boolean;
  /** Replaces the options on offer, which by default list "always" first. */
  options?: PermissionOption[];
  /** Laid over the tool's first frame and its permission request, such as `{ locations: [] }`. */
  fields?: Wire;
  ifGranted?: Steps;
  ifDenied?: Steps;
}

/** Paths are absolute or relative to the session's folder. */
export type ToolStep = ToolOptions &
  (
    | { read: string }
    /** Really writes the file, and its folders. */
    | { write: string; content?: string }
    /** Really runs the line in a shell. */
    | { run: string }
    /** Fetches nothing. */
    | { fetch: string }
    /** As `server/tool`. It really calls the host's own tools, whose server is `caller`, and no other. */
    | { mcp: string; input?: Wire }
    /** Any other call, by its title. With `status: "in_progress"` it is left open. */
    | { tool: string; kind?: string; input?: unknown; output?: string; status?: string }
  );

/** A process that stays for ten minutes unless someone ends it. */
export interface ChildStep {
  /** In the agent's process group, in a group of its own (which needs bash), or in a session of its own. */
  spawn: "child" | "group" | "session";
  ignoreTerm?: boolean;
  /** It keeps the agent's stdout and stderr open. */
  holdPipes?: boolean;
  /** It inherits no variable but PATH. */
  clearEnv?: boolean;
  /** Its parent exits at once, as a daemon's does. */
  orphan?: boolean;
}

/** The session's system prompt from the client, the steers that it took, and the output of its last host tool. */
export type Heard = "instructions" | "steers" | "toolOutput";

/** One thing that the agent does. Steps after the one that answers a request still run, and so come late. */
export type Step =
  /** A message chunk. */
  | string
  | { think: string }
  /** Says what the agent knows. `history` is the session's earlier prompts, one a line. */
  | { echo: "prompt" | "history" | "cwd" | "sessionId" | "pid" | "model" | "effort" | "mode" | Heard }
  | ToolStep
  /** Asks by way of a permission request, or of an elicitation. Then says `Answer: <choice>` or `No answer`. */
  | { question: string; choices: string[]; elicit?: boolean }
  | { plan: (string | PlanEntry)[] }
  /** How full the context window is. */
  | { context: { used: number; size: number; cost?: { amount: number; currency: string } } }
  /** The tokens that the turn's reply will report. */
  | { usage: Usage }
  /** The `update` of a `session/update`, sent as it is. */
  | { update: unknown }
  /** Any JSON value, as a line of its own. */
  | { frame: unknown }
  /** Text or bytes, with no newline added. */
  | { stdout: string | number[] }
  /** A line. */
  | { stderr: string }
  /** Sends a request to the client, with `sessionId` added, and waits for the answer. */
  | { request: string; params?: Wire }
  | { sleep: number }
  /** Waits until the test calls `open` with this name. */
  | { gate: string }
  /** Waits until the turn is cancelled. */
  | { hang: true }
  | { repeat: number | "forever"; steps: Steps }
  | ChildStep
  /** Leaves files and a read-only folder in the temp folder. */
  | { litter: true }
  /** Answers the prompt with this stop reason. */
  | { stop: string | null }
  /** Answers the request with this result, as it is. */
  | { reply: unknown }
  /** Answers the request with an error. */
  | { error: RpcError }
  /** Ends the process with a code, or by a signal such as `SIGKILL`. */
  | { exit: number | `SIG${string}` };

export type Steps = Step | Step[];

/** A method of the protocol; `start` is before stdin is read, and `eof` is when it closes. */
export type Moment =
  | "start"
  | "initialize"
  | "session/new"
  | "session/load"
  | "session/resume"
  | "session/prompt"
  | "session/cancel"
  | "eof"
  | (string & {});

/** What an agent does, whichever agent it plays. */
export interface Conduct {
  /** Steps for the prompts that contain a key. The first match wins, ahead of `turns` and `steps`. */
  when?: Record<string, Steps>;
  /** Steps for a session's first turn, its second, and so on. A resumed session counts on. */
  turns?: Steps[];
  /** Steps for every other turn. By default it says `ok`. */
  steps?: Steps;
  /** Steps ahead of the normal handling, which is skipped if they answer the request. */
  before?: Partial<Record<Moment, Steps>>;
  /** Steps once a request is answered. */
  after?: Partial<Record<Moment, Steps>>;
  /** An agent that ignores `eof` stays for ten more minutes. `term` covers SIGTERM, SIGINT and SIGHUP. */
  ignore?: ("eof" | "term" | "cancel")[];
  /** Cuts stdout into writes of this many bytes. */
  splitBytes?: number;
  /** Runs under a parent process that passes on no signal. */
  wrapped?: boolean;
}

export interface Script extends Conduct {
  /** The adapter's name. Default `scripted`. */
  name?: string;
  /** In each of these lists the first is current in a new or resumed session. */
  models?: (string | { id: string; label: string })[];
  efforts?: string[];
  modes?: string[];
  /** Further config options: the values of each, by its id. */
  config?: Record<string, string[]>;
  /** Offers `models` and `session/set_model` in place of config options. */
  legacyModels?: boolean;
  /** The ways in which a later process can continue a session. Default both. */
  resume?: ("resume" | "load")[];
  /** It takes instructions in the protocol's field, and not only in a prompt. */
  systemPrompt?: boolean;
  /** It takes a steer while its turn runs. */
  steering?: boolean;
  /** It takes the host's tools over ACP, and not over HTTP. */
  mcpOverAcp?: boolean;
  /** Laid over the reply to `initialize`. */
  initialize?: Wire;
  /** Laid over this script in the first process that starts, in the second, and so on. */
  launches?: Omit<Script, "name" | "launches">[];
}
