import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Choice, Wire } from "../../acpclient/adapter.js";
import type { Script } from "../script.js";
import type { Dialect, Exchange } from "./exchange.js";
import { Refusal } from "./peer.js";
import type { Runtime } from "./runtime.js";
import { Session } from "./session.js";
import { useTool } from "./tools.js";

const CATEGORIES: Record<string, string> = { model: "model", effort: "thought_level" };

/** An agent that keeps to the protocol, and offers what its script lists. */
export function plainDialect({ script, folder, sessions }: Runtime<Script>): Dialect {
  const { resume = ["resume", "load"], legacyModels } = script;
  const lists = { model: script.models, effort: script.efforts, mode: script.modes, ...script.config };
  const offered: Record<string, Choice[]> = {};
  for (const [id, list] of Object.entries(lists)) {
    if (list) offered[id] = list.map((one) => (typeof one === "string" ? { id: one, label: one } : one));
  }
  const fileOf = (sessionId: string): string => join(folder, "sessions", encodeURIComponent(sessionId));

  function state({ settings }: Session): Wire {
    const { mode: modes, model: models } = offered;
    const isOption = (id: string): boolean =>
      id === "mode" ? Boolean(script.config?.mode) : !(legacyModels && id === "model");
    const options = Object.entries(offered).filter(([id]) => isOption(id));
    const configOptions = options.map(([id, choices]) => ({
      id,
      name: id,
      category: CATEGORIES[id],
      type: "select",
      currentValue: settings[id],
      options: choices.map((choice) => ({ value: choice.id, name: choice.label })),
    }));
    const availableModes = modes?.map(({ id, label }) => ({ id, name: label }));
    const availableModels = models?.map(({ id, label }) => ({ modelId: id, name: label }));
    return {
      ...(modes && { modes: { currentModeId: settings.mode, availableModes } }),
      ...(models && legacyModels && { models: { currentModelId: settings.model, availableModels } }),
      ...(configOptions.length > 0 && { configOptions }),
    };
  }

  function open({ sessionId, params }: Exchange): Session {
    const session = new Session(sessionId, params.cwd, fileOf(sessionId));
    for (const [id, choices] of Object.entries(offered)) session.settings[id] = choices[0]?.id;
    sessions.set(sessionId, session);
    return session;
  }

  async function reopen(exchange: Exchange): Promise<Wire> {
    if (!existsSync(fileOf(exchange.sessionId))) throw new Refusal(-32002, "Session not found");
    const session = open(exchange);
    if (exchange.request.method === "session/load")
      for (const update of session.replay()) await exchange.update(update);
    return state(session);
  }

  function sessionOf({ session }: Exchange): Session {
    if (!session) throw new Refusal(-32002, "Session not found");
    return session;
  }

  function set(exchange: Exchange, id: string, value: string): Wire {
    const known = offered[id]?.some((choice) => choice.id === value);
    if (!known) throw new Refusal(-32602, `Invalid params: no ${id} is called ${value}`);
    sessionOf(exchange).settings[id] = value;
    return {};
  }

  const methods: Dialect["methods"] = {
    initialize: () => ({
      protocolVersion: 1,
      agentInfo: { name: script.name ?? "scripted", version: "1.0.0" },
      agentCapabilities: {
        loadSession: resume.includes("load"),
        promptCapabilities: { image: true, audio: true, embeddedContext: true },
        mcpCapabilities: { http: true, sse: true, ...(script.mcpOverAcp && { acp: true }) },
        sessionCapabilities: {
          close: {},
          ...(resume.includes("resume") && { resume: {} }),
          ...(script.systemPrompt && { systemPrompt: {} }),
        },
      },
      ...(script.steering && { _meta: { steering: { supported: true } } }),
      authMethods: [],
      ...script.initialize,
    }),
    authenticate: () => ({}),
    "session/new": (exchange) => ({ sessionId: exchange.sessionId, ...state(open(exchange)) }),
    ...Object.fromEntries(resume.map((way) => [`session/${way}`, reopen])),
    "session/close": ({ sessionId }) => {
      sessions.delete(sessionId);
      return {};
    },
    "session/set_mode": (exchange) => set(exchange, "mode", exchange.params.modeId),
    "session/set_config_option": (exchange) => {
      set(exchange, exchange.params.configId, exchange.params.value);
      return { configOptions: state(sessionOf(exchange)).configOptions };
    },
    "session/prompt": sessionOf,
  };
  if (script.steering) {
    methods["_session/steering"] = (exchange) => {
      const { isBusy, settings } = sessionOf(exchange);
      if (!isBusy) return { outcome: "promptRequired", reason: "noRunningTurn" };
      settings.steers = [settings.steers, exchange.prompt].filter(Boolean).join("\n");
      return { outcome: "injected" };
    };
  }
  if (legacyModels) methods["session/set_model"] = (exchange) => set(exchange, "model", exchange.params.modelId);
  return { methods, useTool, endTurn: (stopReason, { usage }) => ({ stopReason, usage }) };
}
