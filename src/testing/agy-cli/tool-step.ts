import { setTimeout as sleep } from "node:timers/promises";
import type { Wire } from "../../acpclient/adapter.js";
import type { Conversation } from "./conversation.js";
import { type Hook, runHooks } from "./hooks.js";
import type { Invocation } from "./invocation.js";
import { abridged, type Effect, permissionFor, type Tool, takeEffect } from "./tools.js";

export interface Stage {
  agy: Invocation;
  conversation: Conversation;
  hooks: Hook[];
  /** Prints a `step_update`, unless this is a subagent. */
  emit(step: number, state: string, type: string, fields?: Wire): void;
}

interface ToolEnding {
  hookDenied: boolean;
  /** The permission for which agy would have had to ask. */
  softDenied?: string;
}

/** One tool call, through its hooks. `lagging` prints what the stream still owes from before it. */
export async function runTool(tool: Tool, stage: Stage, lagging: () => void): Promise<ToolEnding> {
  const { agy, conversation, hooks } = stage;
  const step = conversation.nextStep();
  const emit = (state: string, info?: Wire): void => {
    const tool_info = { name: tool.name, parameters: abridged(tool), ...info };
    stage.emit(step, state, tool.name === "invoke_subagent" ? "subagent" : "tool", { tool_name: tool.name, tool_info });
  };
  const show = (): void => {
    lagging();
    if (!agy.has("no-active-step")) emit("ACTIVE");
  };
  const call = (event: string, extra?: Wire): ReturnType<typeof runHooks> =>
    runHooks(hooks, event, tool.name, { ...payloadOf(tool, step, event, stage), ...extra });

  if (!agy.has("hook-before-stream")) show();
  const verdict = await call("PreToolUse");
  if (agy.has("hook-before-stream")) show();
  const denial = agy.has("deny-ignored") ? undefined : verdict.error;
  const softDenied = denial || agy.flag("dangerously-skip-permissions") ? undefined : permissionFor(tool);

  let effect: Effect = { error: denial };
  if (!denial && !softDenied) {
    effect = await takeEffect({ ...tool, args: { ...tool.args, ...verdict.overwrite } }, agy, conversation.id);
    await call("PostToolUse", { error: effect.error ?? "" });
  }
  const { output, content = "", error } = effect;
  const times = `Created At: ${new Date().toISOString()}\nCompleted At: ${new Date().toISOString()}\n\n`;
  conversation.record(step, "MODEL", "GENERIC", error ? { status: "ERROR", error } : { content: times + content });
  if (agy.has("late-output")) await sleep(150);
  emit(error ? "ERROR" : "DONE", error ? { error: { type: "TOOL_ERROR", message: error } } : { output });
  if (agy.has("late-transcript")) await sleep(100).then(() => conversation.flush());
  return { hookDenied: denial !== undefined, softDenied };
}

function payloadOf(tool: Tool, step: number, event: string, { agy, conversation }: Stage): Wire {
  const recent = agy.since("1.5.4");
  return {
    artifactDirectoryPath: conversation.artifacts,
    conversationId: conversation.id,
    ...(recent && { cwd: agy.roots[0], hookEventName: event }),
    modelName: agy.flag("model") ?? "gemini-3.8-flash-high",
    stepIdx: step,
    toolCall: { ...tool, ...(recent && { id: `call_${step}` }) },
    transcriptPath: conversation.transcript,
    workspacePaths: agy.roots,
  };
}
