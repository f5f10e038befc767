import { formatDuration, oneLine, plainText, type Result, reportResult } from "../../index.js";
import type { AnswerDetails } from "./display.js";
import { commandNote, describeAgent } from "./route.js";

const PREVIEW_CHARS = 2000;
const ENDINGS = { success: "answered", error: "failed", cancelled: "was cancelled" };

/** A result as pi's model reads it, and as data. */
export function toAnswer(result: Result, hasUI: boolean): { text: string; details: AnswerDetails } {
  const { agent, model, status, sessionId, changedFiles, denials } = result;
  const error = status === "error" ? result.error : undefined;
  const who = describeAgent(agent);
  const lines = [
    `Asked ${who}.`,
    reportResult(result),
    sessionId && `To go on, pass conversationId: ${JSON.stringify(oneLine(sessionId))}`,
    !hasUI && denials.length > 0 && "This session has no UI in which to ask the user for what was denied.",
    error?.hint.includes("`subagent ") && commandNote(),
  ];
  const details = {
    headline: `${who} ${ENDINGS[status]} after ${formatDuration(result.durationMs)}${model ? `, on ${oneLine(model)}` : ""}`,
    preview: plainText((result.answer || result.text).slice(0, PREVIEW_CHARS)).trim(),
    conversationId: sessionId,
    agent,
    model,
    status,
    error,
    changedFiles,
    denials,
  };
  return { text: lines.filter(Boolean).join("\n"), details };
}
