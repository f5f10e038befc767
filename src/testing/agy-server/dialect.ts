import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Wire } from "../../acpclient/adapter.js";
import type { Dialect, Exchange } from "../agent/exchange.js";
import { Refusal } from "../agent/peer.js";
import { identify } from "../process-ids.js";
import { Account, AUTH_METHODS } from "./account.js";
import { Conversation } from "./conversation.js";
import { glog, type Server } from "./start-up.js";
import { useTool } from "./tools.js";
import { CONTEXT_SIZE, endTurn, startTurn } from "./turn.js";

const NO_HARNESS =
  "Could not find default localharness binary. Please specify binary_path explicitly, set the ANTIGRAVITY_HARNESS_PATH environment variable, or ensure it is in your PATH.";

export function agyDialect(server: Server): Dialect {
  const { home, newer, sessions, script } = server;
  const account = new Account(server);

  async function open(exchange: Exchange): Promise<Conversation> {
    await account.require();
    if (exchange.request.method !== "session/new" && !Conversation.exists(home, exchange.sessionId)) {
      throw new Refusal(-32002, "Session not found in the current GEMINI_HOME");
    }
    await startHarness(server);
    const conversation = new Conversation(server, exchange, account.usesOAuth);
    sessions.set(conversation.id, conversation);
    glog(`Session ${conversation.id} is ready`);

    const availableCommands = ["plan", "logout", ...(newer ? ["usage"] : [])].map((name) => ({
      name,
      description: name,
    }));
    await exchange.update({ sessionUpdate: "available_commands_update", availableCommands });
    if (newer) await exchange.update({ sessionUpdate: "usage_update", used: 0, size: CONTEXT_SIZE });
    return conversation;
  }

  function set({ session }: Exchange, configId: string, value: string): Conversation {
    account.refuseIfLoggedOut();
    if (!(session instanceof Conversation)) throw new Refusal(-32603, "Internal error", { details: "Unknown session" });
    session.choices.set(configId, value);
    session.save();
    return session;
  }

  return {
    methods: {
      initialize: ({ params }) => introduction(server, params.protocolVersion),
      authenticate: ({ params }) => account.authenticate(params),
      logout: () => account.logout(),
      "session/new": async (exchange) => ({ sessionId: exchange.sessionId, ...(await open(exchange)).choices.state() }),
      "session/resume": async (exchange) => (await open(exchange)).choices.state(),
      async "session/load"(exchange) {
        const conversation = await open(exchange);
        for (const update of conversation.replay().slice(script.replayOmits)) await exchange.update(update);
        return conversation.choices.state();
      },
      "session/list": () => ({ sessions: Conversation.list(home) }),
      "session/set_mode": (exchange) => set(exchange, "mode", exchange.params.modeId) && {},
      "session/set_model": (exchange) => set(exchange, "model", exchange.params.modelId) && {},
      "session/set_config_option": (exchange) => ({
        configOptions: set(exchange, exchange.params.configId, exchange.params.value).choices.configOptions(),
      }),
      "session/prompt": (exchange) => startTurn(server, account, exchange),
    },
    useTool: (step, exchange) => useTool(server, step, exchange),
    endTurn: (stopReason, exchange) => endTurn(server, stopReason, exchange),
  };
}

function introduction({ version, newer }: Server, protocolVersion: unknown): Wire {
  return {
    protocolVersion,
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, audio: true, embeddedContext: true },
      mcpCapabilities: { http: true, sse: true },
      sessionCapabilities: { list: {}, resume: {}, ...(newer && { additionalDirectories: {} }) },
      auth: { logout: {} },
      ...(newer && { _meta: { antigravity: { tier: true, systemPrompt: { append: true } } } }),
    },
    authMethods: AUTH_METHODS,
    agentInfo: { name: "antigravity-acp", title: "Google Antigravity", version },
  };
}

/** One for each session. A server that exits takes it along; one that is killed leaves it behind. */
async function startHarness({ harness, note }: Server): Promise<void> {
  if (!harness) throw new Refusal(-32603, "Internal error", { details: NO_HARNESS });
  const child = spawn(harness, { stdio: "ignore" });
  await once(child, "spawn").catch((error) => {
    throw new Refusal(-32603, "Internal error", { details: String(error) });
  });
  note({ related: identify(child.pid as number) });
  process.setMaxListeners(0).on("exit", () => child.kill());
}
