// The part of pi's extension API that we use. Pi needs a newer Node than the library does, so it is no dependency of
// the build; e2e/pi checks these types against pi's own.

type Content = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };

export interface PiUsage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  totalTokens: number;
  cost: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number };
}

export interface ToolResult {
  content: Content[];
  details: unknown;
  isError?: boolean;
  usage?: PiUsage;
}

export type OnUpdate = (partial: ToolResult) => void;

export interface Theme {
  fg(color: "accent" | "dim" | "muted" | "toolTitle" | "toolOutput" | "success" | "error", text: string): string;
}

export interface Component {
  render(width: number): string[];
  invalidate(): void;
}

interface Ui {
  select(title: string, options: string[], dialog?: { signal?: AbortSignal }): Promise<string | undefined>;
  input(title: string, placeholder?: string, dialog?: { signal?: AbortSignal }): Promise<string | undefined>;
  notify(message: string, level?: "info" | "warning" | "error"): void;
  setStatus(key: string, text: string | undefined): void;
  setHeader(factory: ((tui: unknown, theme: Theme) => Component) | undefined): void;
}

interface SessionEntry {
  type: string;
  customType?: string;
  data?: unknown;
}

export interface Message {
  role: string;
  content?: string | { type: string; text?: string; name?: string; arguments?: unknown }[];
  toolName?: string;
  /** Of a compaction or a branch that was left. */
  summary?: string;
}

/** Reading any of this throws once the session has shut down. */
export interface Context {
  ui: Ui;
  mode: "tui" | "rpc" | "json" | "print";
  hasUI: boolean;
  cwd: string;
  model: { id: string; name: string } | undefined;
  signal: AbortSignal | undefined;
  sessionManager: {
    getSessionId(): string;
    getBranch(): SessionEntry[];
    buildSessionProjection(): { messages: Message[] };
  };
  isIdle(): boolean;
  hasPendingMessages(): boolean;
}

export interface ToolContext extends Context {
  /** What `executeTool` can call. */
  readonly tools: readonly { name: string }[];
  executeTool(
    name: string,
    args: unknown,
    options?: { signal?: AbortSignal; onUpdate?: OnUpdate },
  ): Promise<{ result: ToolResult; isError: boolean }>;
}

export interface Tool<Params> {
  name: string;
  label: string;
  description: string;
  /** JSON Schema, which pi checks before `execute`. */
  parameters: object;
  promptSnippet?: string;
  defaultActive?: boolean;
  executionMode?: "sequential";
  prepareLoadout?(): { hiddenDeclarations: string[] };
  /** `params` may be incomplete while the model is still writing them. */
  renderCall?(params: Partial<Params>, theme: Theme): Component;
  renderResult?(result: ToolResult, view: { expanded: boolean }, theme: Theme): Component;
  execute(
    id: string,
    params: Params,
    signal: AbortSignal | undefined,
    onUpdate: OnUpdate | undefined,
    ctx: ToolContext,
  ): Promise<ToolResult>;
}

export interface Command {
  description: string;
  getArgumentCompletions?(prefix: string): { value: string; label: string }[];
  handler(args: string, ctx: Context): Promise<void>;
}

export interface CustomMessage {
  customType: string;
  content: string;
  display: boolean;
  details?: unknown;
}

interface PromptOptions {
  customPrompt?: string;
  forceSystemPrompt?: string;
  toolGuidelines: Record<string, string[]>;
  promptGuidelines: string[];
}

export interface RunStart {
  /** `custom` when an extension's message woke the agent. */
  messageType: "user" | "custom";
  message?: { details?: unknown };
  systemPromptOptions: PromptOptions;
}

export interface TurnEnd {
  outcome: "completed" | "aborted" | "error";
  toolResults: unknown[];
  /** What earlier handlers add to the session, and whether they asked for another turn. */
  entries: unknown[];
  continue: boolean;
}

export interface Events {
  session_start: unknown;
  session_tree: unknown;
  session_shutdown: unknown;
  model_select: unknown;
  before_agent_start: RunStart;
  turn_end: TurnEnd;
  agent_settled: { aborted: boolean };
  tool_call: { parentToolCallId?: string; input: object };
}

export interface Pi {
  /** Returns the function that unsubscribes. */
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], ctx: Context) => unknown): () => void;
  registerTool<Params>(tool: Tool<Params>): void;
  registerCommand(name: string, command: Command): void;
  registerMessageRenderer(
    customType: string,
    render: (
      message: { content: unknown; details?: unknown },
      view: { expanded: boolean },
      theme: Theme,
    ) => Component | undefined,
  ): void;
  getCommands(): { name: string; source: string }[];
  getAllTools(): { name: string; exposure: string; sourceInfo: { source: string } }[];
  getActiveTools(): string[];
  setActiveTools(names: string[]): void;
  getSettings(): { shellPath?: string; shellCommandPrefix?: string; agyMode?: unknown };
  sendMessage(message: CustomMessage, options: { triggerTurn: boolean }): void;
  appendEntry(customType: string, data: unknown): void;
  /** From pi 1.8.0. */
  appendUsage?(record: { kind: string; provider: string; model: string; usage: PiUsage; note: string }): void;
}
