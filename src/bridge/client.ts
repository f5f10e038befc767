import type {
  AgentContext,
  PermissionOption,
  RequestPermissionResponse,
  SessionUpdate,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk/unstable";
import { oneLine } from "../acpclient/text.js";
import { unlessAborted } from "../acpclient/waiting.js";
import type { Output } from "./output.js";

/** There is no "always": the client may remember, but the bridge asks every time. */
const OPTIONS: PermissionOption[] = [
  { optionId: "allow", name: "Allow", kind: "allow_once" },
  { optionId: "deny", name: "Deny", kind: "reject_once" },
];

/** The ACP client, as one session speaks to it. */
export class Client {
  constructor(
    readonly sessionId: string,
    readonly output: Output,
    private readonly context: AgentContext,
    private readonly takesNotices: boolean,
  ) {}

  update(update: SessionUpdate): void {
    this.output.send({ jsonrpc: "2.0", method: "session/update", params: { sessionId: this.sessionId, update } });
  }

  say(kind: "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk", text: string): void {
    if (text) this.update({ sessionUpdate: kind, content: { type: "text", text } });
  }

  /** Never sent as a message, where it would pass for the model's words. */
  warn(text: string): void {
    const title = oneLine(text, 1000);
    if (this.takesNotices) this.update({ sessionUpdate: "notice", severity: "warning", title });
    else process.stderr.write(`warning: ${title}\n`);
  }

  /** Whether the client grants this one call. Rejects when `signal` aborts. */
  async approves(toolCall: ToolCallUpdate, signal: AbortSignal): Promise<boolean> {
    const params = { sessionId: this.sessionId, toolCall, options: OPTIONS };
    const reply = this.context.request<RequestPermissionResponse>("session/request_permission", params, {
      cancellationSignal: signal,
    });
    const { outcome } = await unlessAborted(reply, signal);
    return outcome.outcome === "selected" && outcome.optionId === "allow";
  }
}
