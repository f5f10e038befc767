import type { Tool } from "../host/api.js";
import { heading } from "../host/screen.js";
import { field, textOf } from "../host/tools.js";
import { renderAnswer } from "./display.js";

export const TOOL_NAME = "AskAntigravity";
export const MESSAGE_TYPE = "ask-antigravity";
export const THINKING_LEVELS = ["minimal", "low", "medium", "high", "xhigh", "max"];
export const DEFAULT_MINUTES = 30;
export const MAX_BACKGROUND_RUNS = 4;

export interface AskParams {
  prompt: string;
  agent?: string;
  cwd?: string;
  model?: string;
  thinking?: string;
  effort?: string;
  mode?: "accept-edits" | "plan" | "workspace";
  digest?: boolean;
  conversationId?: string;
  timeoutMinutes?: number;
  includeContext?: boolean;
  background?: boolean;
}

const properties: Record<keyof AskParams, object> = {
  prompt: field("string", "The task, complete in itself: the subagent has not seen this conversation"),
  agent: field(
    "string",
    "Leave out for Antigravity. Otherwise claude, codex, copilot, cursor, gemini (only if the user names Gemini CLI) or another installed agent",
  ),
  cwd: field("string", "The folder to work in; the project by default"),
  model: field(
    "string",
    "flash, pro, sonnet, opus, a form such as `3.1 pro high`, or an exact id. Leave out for the user's default",
  ),
  thinking: field("string", "How hard it thinks; the nearest level on offer is used", { enum: THINKING_LEVELS }),
  effort: field("string", "Another name for thinking", { enum: THINKING_LEVELS }),
  mode: field(
    "string",
    "plan can only read: use it for reviews and questions. accept-edits, the default, may edit the project, and needs the user's consent for commands and all else. workspace may also run any command unasked, such as tests, in a sandbox that keeps changes inside the project",
    { enum: ["accept-edits", "plan", "workspace"] },
  ),
  digest: field("boolean", "Ask for compact digests, not whole files. On by default for plan"),
  conversationId: field("string", "From an earlier answer, to go on with that conversation"),
  timeoutMinutes: field("number", `Above 0. Default ${DEFAULT_MINUTES}`, { maximum: 35_791 }),
  includeContext: field("boolean", "Send it this conversation too"),
  background: field(
    "boolean",
    `Return a run id at once; a message brings the answer, so do not poll. At most ${MAX_BACKGROUND_RUNS} at a time`,
  ),
};

export const askTool: Omit<Tool<AskParams>, "execute"> = {
  name: TOOL_NAME,
  label: "Ask Antigravity",
  description:
    'Hand a task to Google Antigravity, a coding agent with its own tools. Use it when the user says to ask "gemini", "antigravity" or "agy", which all mean this, or wants a second opinion. It can ask other coding agents too.',
  promptSnippet: "Ask Antigravity (also called gemini or agy), or another coding agent",
  parameters: { type: "object", properties, required: ["prompt"] },
  renderCall({ prompt, agent, model, mode, background }, theme) {
    const choices = [agent, model, mode, background && "background"].filter(Boolean).join(", ");
    return heading(theme, choices ? `${TOOL_NAME} (${choices})` : TOOL_NAME, prompt, 4);
  },
  renderResult: (result, { expanded }, theme) => renderAnswer(theme, textOf(result), result.details, expanded),
};
