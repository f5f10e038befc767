import type { Wire } from "../../acpclient/adapter.js";
import { asWire, asWires } from "../../acpclient/wire/values.js";
import type { Dialect, Exchange } from "../agent/exchange.js";
import { Refusal } from "../agent/peer.js";
import { plainDialect } from "../agent/plain-dialect.js";
import { serve } from "../agent/serve.js";
import type { Script, ToolStep } from "../script.js";
import type { Invocation } from "./invocation.js";
import { runProjectCode } from "./project.js";
import { toolFor } from "./tools.js";

const AUTH_METHODS = ["oauth-personal", "oauth-business", "gemini-api-key", "agent-platform"];

/** `agy acp`. Its tools carry agy's own arguments, its errors are text, and only its `default` mode asks for all. */
export function serveAcp(agy: Invocation): Promise<void> {
  const runtime = { ...agy.runtime, script: scriptOf(agy) };
  const plain = plainDialect(runtime);
  /** The variable alone selects nothing. */
  let signIn = agy.script.signedOut ? undefined : "oauth-personal";
  let servers: Wire[] = [];
  let approvals = 0;

  const open = (exchange: Exchange): unknown => {
    if (!signIn) throw new Refusal(-32000, "Authentication required");
    servers = asWires(exchange.params.mcpServers).filter(({ url }) => !url || agy.flag("process-per-session"));
    return plain.methods[exchange.request.method]?.(exchange);
  };
  const methods: Dialect["methods"] = {
    ...plain.methods,
    authenticate({ params: { methodId } }) {
      signIn = methodId !== "gemini-api-key" || process.env.GEMINI_API_KEY ? methodId : undefined;
      return {};
    },
    "session/new": open,
    "session/load": open,
    "session/resume": open,
    // The older method takes hold only after the next prompt.
    "session/set_mode"({ session, params }) {
      if (session) session.settings.nextMode = params.modeId;
      return {};
    },
    "session/prompt"(exchange) {
      runProjectCode(agy);
      if (exchange.session) exchange.session.settings.signIn = signIn;
      return plain.methods["session/prompt"]?.(exchange);
    },
  };

  async function useTool(step: ToolStep, exchange: Exchange): Promise<boolean> {
    if ("mcp" in step && !servers.some(({ name }) => step.mcp.startsWith(`${name}/`))) return false;
    const mode = exchange.session?.settings.mode;
    const isUnasked =
      agy.flag("dangerously-skip-permissions") ||
      agy.settings.toolPermission === "always-proceed" ||
      mode === "auto" ||
      ("write" in step && (mode === "accept-edits" || !agy.since("1.5.3")));
    if (!isUnasked && !("read" in step) && ++approvals > 1 && !agy.since("1.5.4")) {
      await exchange.wait(new Promise(() => {}));
    }
    return plain.useTool({ fields: fieldsOf(step, agy), ...step, ...(isUnasked && { ask: false }) }, exchange);
  }

  function endTurn(stopReason: string | null, exchange: Exchange): Wire | Promise<Wire> {
    const settings = exchange.session?.settings ?? {};
    Object.assign(settings, { mode: settings.nextMode ?? settings.mode, nextMode: undefined });
    return plain.endTurn(stopReason, exchange);
  }

  return serve(runtime, { methods, useTool, endTurn });
}

function fieldsOf(step: ToolStep, agy: Invocation): Wire | undefined {
  const tool =
    "mcp" in step
      ? { name: `mcp_${step.mcp.replace("/", "_")}`, args: step.input }
      : "read" in step || "write" in step || "run" in step
        ? toolFor(step, agy)
        : undefined;
  return tool && { name: tool.name, title: `Run ${tool.name}?`, rawInput: tool.args, _meta: undefined };
}

function scriptOf(agy: Invocation): Script {
  const inItsOwnWay = (_key: string, value: unknown): unknown => {
    const { fail, question, choices } = asWire(value);
    if (typeof fail === "string") return `\n⚠ ${fail}\n`;
    return typeof question === "string" ? { question, choices, elicit: true } : value;
  };
  const modes = [...(agy.since("1.5.7") ? ["auto"] : []), "default", "accept-edits", "plan"];
  return {
    ...JSON.parse(JSON.stringify(agy.script), inItsOwnWay),
    modes,
    models: [
      { id: "gemini-3.8-flash", label: "Gemini 3.8 Flash" },
      { id: "gemini-3.1-pro", label: "Gemini 3.1 Pro" },
    ],
    config: { thought_level: ["high", "medium", "low"], mode: modes },
    initialize: {
      agentInfo: { name: "Antigravity ACP Server", version: agy.version },
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: true, embeddedContext: true },
        sessionCapabilities: { resume: {}, list: {}, close: {} },
      },
      authMethods: AUTH_METHODS.map((id) => ({ id, name: id })),
    },
  };
}
