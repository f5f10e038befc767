import { existsSync, readFileSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import type { Exchange } from "../agent/exchange.js";
import { randomHex } from "../agent/session.js";
import { takeEffect } from "../agent/tools.js";
import type { ToolStep } from "../script.js";
import { type Call, describeCall } from "./calls.js";
import type { Conversation } from "./conversation.js";
import type { Server } from "./start-up.js";

let unprompted = 0;

/** A tool call as the server makes it. A filtered tool, a file outside the workspace and a broken hook send no frame. */
export async function useTool(server: Server, step: ToolStep, exchange: Exchange): Promise<boolean> {
  const conversation = exchange.session as Conversation;
  const call = describeCall(step, conversation.cwd);
  const isOutside = call.path && relative(conversation.cwd, call.path).split(sep)[0] === "..";
  if ((call.tool && !conversation.has(call.tool)) || isOutside || hasBrokenHook(server.home)) return false;

  let toolCallId = `${conversation.id}:${++unprompted}`;
  if (step.ask ?? mustAsk(call, conversation)) {
    const asked = await ask(server, step, call, exchange);
    if (!asked) return false;
    if (call.tool === "create_file") conversation.neverExecuted.push(asked);
    else toolCallId = asked;
  }
  await exchange.tool({ toolCallId, status: "in_progress", ...call.running, ...step.fields });
  const effect = await takeEffect(step, exchange);
  await exchange.tool({ toolCallId, status: effect.status, rawOutput: call.rawOutput(effect) });
  return true;
}

function mustAsk({ pending }: Call, { settings: { mode }, allowed }: Conversation): boolean {
  const isFree = pending.kind === "read" || mode === "yolo" || (mode === "auto_edit" && pending.kind === "edit");
  return !isFree && !allowed.has(String(pending.title));
}

/** Resolves with the call's id if it was granted. */
async function ask({ script }: Server, step: ToolStep, call: Call, exchange: Exchange): Promise<string | undefined> {
  const conversation = exchange.session as Conversation;
  const toolCallId = randomHex(32);
  const frame = { toolCallId, status: "pending", ...call.pending, ...step.fields };
  if (!script.requestFirst) await exchange.tool(frame);
  const [choice] = await Promise.all([
    exchange.askPermission(frame, step.options ?? call.options),
    script.requestFirst && exchange.tool(frame),
  ]);
  if (choice?.kind === "allow_always") {
    conversation.allowed.add(String(call.pending.title));
    conversation.save();
  }
  if (choice?.kind.startsWith("allow")) return toolCallId;
  await exchange.tool({ toolCallId, status: "failed", rawOutput: "Rejected by user" });
  return undefined;
}

/** No hook is run. One counts as broken if its command starts with an absolute path at which there is no file. */
function hasBrokenHook(home: string): boolean {
  const file = join(home, "config", "hooks.json");
  const programs = existsSync(file) ? [...readFileSync(file, "utf8").matchAll(/"command"\s*:\s*"([^\s"]+)/g)] : [];
  return programs.some(([, program = ""]) => isAbsolute(program) && !existsSync(program));
}
