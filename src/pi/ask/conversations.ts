import type { Context, Pi } from "../host/api.js";

/** Who is asked, and where. A follow-up keeps these unless it says otherwise. */
export interface Target {
  agent: string;
  cwd: string;
  model?: string;
  effort?: string;
}

const ENTRY = "ask-antigravity-conversation";

/** Kept in pi's session, so that it survives a reload and a resume. */
export function rememberConversation(pi: Pi, conversationId: string | undefined, target: Target): void {
  if (conversationId) pi.appendEntry(ENTRY, { version: 1, conversationId, target });
}

export function recallConversation(ctx: Context, conversationId: string): Target | undefined {
  return ctx.sessionManager
    .getBranch()
    .filter(({ type, customType }) => type === "custom" && customType === ENTRY)
    .map(({ data }) => data as { conversationId: string; target: Target })
    .findLast((known) => known.conversationId === conversationId)?.target;
}
