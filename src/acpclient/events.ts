export type ToolKind =
  "read" | "search" | "edit" | "delete" | "move" | "execute" | "fetch" | "think" | "switch_mode" | "other";

export type ToolStatus = "pending" | "in_progress" | "completed" | "failed";

export interface Diff {
  path: string;
  /** Absent for a new file. Some agents send only the changed snippet. */
  oldText?: string;
  newText: string;
}

/** All that is known of one tool call so far. */
export interface ToolCall {
  id: string;
  kind: ToolKind;
  /** The tool's own name, where the agent tells it. */
  name?: string;
  title: string;
  status: ToolStatus;
  /** The agent's own arguments, as it sent them. */
  input?: unknown;
  output?: string;
  diffs: Diff[];
  /** The files and folders that the call names. */
  paths: string[];
}

/** Tokens spent. Fields that the agent does not report are absent. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  thoughtTokens?: number;
  cachedReadTokens?: number;
  cachedWriteTokens?: number;
  /** As the agent reports it. Where it reports nothing else, the token counts are zero. */
  costUsd?: number;
}

export interface PlanEntry {
  content: string;
  status: string;
}

export type Event =
  | { type: "session"; sessionId: string }
  | { type: "message"; text: string }
  | { type: "thought"; text: string }
  | ({ type: "tool" } & ToolCall)
  /** A further piece of a running call's output. Its next `tool` event has the whole. */
  | { type: "tool_output"; toolId: string; text: string }
  | { type: "permission"; toolId: string; kind: ToolKind | "question"; title: string; granted: boolean; reason: string }
  | { type: "plan"; entries: PlanEntry[] }
  /** How full the context window is; the turn's spend is in the result. */
  | { type: "usage"; used: number; size?: number; cost?: { amount: number; currency: string } }
  /** One line of the agent's stderr. */
  | { type: "stderr"; text: string }
  /** Something worth knowing that is not the model's words: a skipped banner, a vendor's status line. */
  | { type: "notice"; text: string };
