import type { Client } from "../client.js";
import type { Step } from "../steps.js";
import type { Entry } from "../transcript.js";
import { Call } from "./call.js";
import type { Scope } from "./gate.js";
import { type ToolUse, toolUse } from "./vocabulary.js";

/** agy has no tool-call ids that its stream and its hooks share. */
export function callId(conversation: string, step: number): string {
  return `${conversation}:${step}`;
}

/**
 * A turn's tool calls. The stream, the hook and the transcript each tell a part, in any order. Only the stream ends a
 * call of the main conversation. A subagent's calls are in no stream: its transcript ends them, or else the turn does.
 */
export class ToolCalls {
  readonly #byConversation = new Map<string, Map<number, Call>>();

  constructor(
    private readonly client: Client,
    private readonly scope: Scope,
  ) {}

  get count(): number {
    return this.#byConversation.size;
  }

  has(conversation: string, step: number): boolean {
    return this.#find(conversation, step) !== undefined;
  }

  /** Opens the call that a step of the stream names, unless its hook came first. */
  announce(conversation: string, { index, tool }: Step, before: () => void): void {
    if (!tool || this.has(conversation, index)) return;
    before();
    this.describe(conversation, index, toolUse(tool.name, tool.args, this.scope.cwd));
  }

  describe(conversation: string, step: number, use: ToolUse): Call {
    const calls = this.#byConversation.get(conversation) ?? new Map<number, Call>();
    this.#byConversation.set(conversation, calls);
    const call = calls.get(step) ?? new Call(callId(conversation, step), use, this.client, this.scope.roots);
    calls.set(step, call);
    call.redescribe(use);
    return call;
  }

  finish(conversation: string, { index, state, tool }: Step): void {
    this.#find(conversation, index)?.end(state === "DONE" ? "done" : "failed", tool?.error ?? tool?.output);
  }

  record(conversation: string, entry: Entry & { type: "tool" }, inStream: boolean): void {
    const call = this.#find(conversation, entry.step);
    if (!entry.failed) call?.record(entry);
    if (!inStream && call?.state === "running") call.end(entry.failed ? "failed" : "done", entry.output);
  }

  /** Leaves no call open at the turn's end. */
  closeAll(main: string | undefined, wentWell: boolean): void {
    for (const [conversation, calls] of this.#byConversation) {
      const presumedDone = wentWell && conversation !== main;
      for (const call of calls.values()) call.end(presumedDone && call.state === "running" ? "done" : "unknown");
    }
  }

  #find(conversation: string, step: number): Call | undefined {
    return this.#byConversation.get(conversation)?.get(step);
  }
}
