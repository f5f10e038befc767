import type { Wire } from "../../acpclient/adapter.js";
import type { Exchange } from "../agent/exchange.js";
import { Refusal } from "../agent/peer.js";
import type { Account } from "./account.js";
import type { Conversation } from "./conversation.js";
import { glog, type Server } from "./start-up.js";

export const CONTEXT_SIZE = 1_048_576;

const USAGE = {
  totalTokens: 27_672,
  inputTokens: 7289,
  outputTokens: 76,
  thoughtTokens: 0,
  cachedReadTokens: 20_307,
  cachedWriteTokens: 0,
};

/** What comes ahead of the script's steps. It may answer the prompt in their place. */
export async function startTurn(server: Server, account: Account, exchange: Exchange): Promise<void> {
  account.refuseIfLoggedOut();
  const conversation = exchange.session as Conversation | undefined;
  if (!conversation) throw new Refusal(-32603, "Internal error", { details: "Unknown session" });
  if (server.argv.includes("--debug")) glog(`RAW WS MSG: ${JSON.stringify({ userInput: exchange.prompt })}`);

  const running = conversation.turn?.answered === false ? conversation.turn : undefined;
  if (running && !server.newer) throw new Refusal(-32603, "A foreground turn is already active");
  if (running) {
    await running.say("Agent execution error: Concurrent receive_steps() calls are not supported on this connection.");
    return exchange.answer({ result: { stopReason: "end_turn" } });
  }
  conversation.turn = exchange;

  if (/^\s*\/logout(\s|$)/.test(exchange.prompt)) {
    account.logout();
    await exchange.answer({ result: { stopReason: "end_turn" } });
  }
}

export async function endTurn({ newer }: Server, stopReason: string | null, exchange: Exchange): Promise<Wire> {
  const fail = (toolCallId: unknown, rawOutput?: string): Promise<void> =>
    exchange.tool({ toolCallId, status: "failed", rawOutput });
  for (const id of (exchange.session as Conversation | undefined)?.neverExecuted.splice(0) ?? []) {
    await fail(id, "Tool call was approved but never executed.");
  }
  if (stopReason === "cancelled") {
    await exchange.say("context canceled");
    await exchange.say("The request was cancelled by the client.");
    for (const [id, { status }] of exchange.tools) if (status === "pending" || status === "in_progress") await fail(id);
    return { stopReason };
  }
  await exchange.update({ sessionUpdate: "usage_update", used: 13_542, size: CONTEXT_SIZE });
  return { stopReason, usage: newer ? (exchange.usage ?? USAGE) : undefined };
}
