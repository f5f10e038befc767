import { asString, asWire } from "../acpclient/wire/values.js";
import type { Client } from "./client.js";
import { textContent } from "./tools/call.js";
import { callId } from "./tools/calls.js";
import { describeCall, type ToolUse, toolUse } from "./tools/vocabulary.js";
import type { Entry, Transcript } from "./transcript.js";

/** Sends a conversation's history, as `session/load` must. */
export function replay(conversation: string, transcript: Transcript, client: Client, cwd: string): void {
  const entries: Entry[] = [];
  transcript.read((entry) => entries.push(entry));
  // A response lists its calls, and their results follow it in the same order.
  let uses: ToolUse[] = [];
  for (const entry of entries.sort((first, second) => first.step - second.step)) {
    if (entry.type === "prompt") {
      client.say("user_message_chunk", entry.text);
    } else if (entry.type === "response") {
      client.say("agent_thought_chunk", entry.thought);
      client.say("agent_message_chunk", entry.text);
      uses = entry.calls.map((call) => toolUse(asString(call.name) ?? "unknown", asWire(call.args), cwd));
    } else {
      client.update({
        sessionUpdate: "tool_call",
        ...describeCall(callId(conversation, entry.step), uses.shift() ?? toolUse("unknown", {}, cwd)),
        status: entry.failed ? "failed" : "completed",
        content: [textContent(entry.output)],
      });
    }
  }
}
