import { join } from "node:path";
import type { Adapter, RpcError, ToolFacts, Wire } from "../../acpclient/adapter.js";
import { type Failure, failure } from "../../acpclient/errors.js";
import type { ToolCall } from "../../acpclient/events.js";
import { modelFailure, quotaFailure } from "../../acpclient/model-failure.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { keysOf } from "../shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { visibleSignIn } from "../shared/sign-in.js";
import { mcpTool, searchedPaths } from "../shared/tool-facts.js";
import { askingOptions, withTrust } from "./options.js";
import { claudeProfile, hosts, signInNeeds } from "./profile.js";
import { readSign, SDK_MESSAGES } from "./signs.js";

const PROGRAM = { agent: "claude", names: ["claude-agent-acp"], args: [] };
const SIGN_IN = "Run `claude auth login`, or set ANTHROPIC_API_KEY.";
const VARIABLES = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
const BOOKKEEPING = /^(TodoWrite|Task(Create|Update|Get|List)|ToolSearch)$/;

/** Anthropic's Claude, through `claude-agent-acp`. */
export function claude(options: ProgramOptions = {}): Adapter {
  return {
    name: "claude",
    registryId: "claude-acp",
    // It would end its turn with a build still running, and count on being woken when that is done.
    locate: ({ env }) => withEnv(locateProgram(PROGRAM, options, env), { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" }),
    prepare: withTrust,
    signIn(site) {
      const stored = join(claudeProfile(site), ".credentials.json");
      return visibleSignIn(site.env, VARIABLES, [stored], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: keysOf("ANTHROPIC|CLAUDE", "AWS_BEARER_TOKEN_BEDROCK"),
    protectedPaths: [".claude", ".claude.json"],
    state: (site) => [claudeProfile(site)],
    privateState: (site) =>
      ["shell-snapshots", "session-env", "plugins/store"].map((name) => join(claudeProfile(site), name)),
    signInNeeds,
    hosts,
    // It starts in `auto`, where a model decides what may run.
    askingModes: ["default"],
    // It tells its cost only at a turn's end, but can stop by itself.
    sessionMeta: (_agent, site, { costLeft: maxBudgetUsd }) => ({
      claudeCode: { options: { ...askingOptions(site), maxBudgetUsd }, emitRawSDKMessages: SDK_MESSAGES },
    }),
    signs: () => readSign,
    failureInReply,
    toolFacts,
  };
}

function toolFacts(call: ToolCall, frame: Wire): ToolFacts | undefined {
  const name = asString(frame.name) ?? "";
  const input = asWire(call.input);
  if (BOOKKEEPING.test(name)) return { role: "bookkeeping" };
  if (name === "Grep" || name === "Glob") return { paths: searchedPaths(input.path, name === "Glob" && input.pattern) };
  const server = asString(asWire(asWire(asWire(frame._meta).claudeCode).mcpServer).name);
  const prefix = `mcp__${server?.replace(/[^\w-]/g, "_")}__`;
  if (name.startsWith(prefix)) return mcpTool(server, name.slice(prefix.length));
  const [, named, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? [];
  return mcpTool(named, tool);
}

function failureInReply({ message, data }: RpcError): Failure | undefined {
  const { errorKind, resetsAt } = asWire(data);
  const text = message.replace(/^Internal error: /, "");
  switch (errorKind) {
    case "rate_limit":
    case "billing_error":
    case "account_on_hold":
      return quotaFailure(text, asString(resetsAt));
    case "authentication_failed":
    case "oauth_org_not_allowed":
    case "cloud_credential_error":
      return failure("auth_required", oneLine(text, 600), SIGN_IN);
    case "model_not_found":
      return failure("unknown_model", oneLine(text, 600), "Run `subagent models claude`.");
    case "max_output_tokens":
      return failure("truncated", oneLine(text, 600), "Ask for less at a time.");
    case "transport_lost":
    case "worker_shutdown":
      return failure("crashed", oneLine(text, 600), "Run again, with `resume` to go on.");
    case "invalid_request":
      return modelFailure(text, SIGN_IN, 400);
    default:
      return errorKind ? modelFailure(text, SIGN_IN) : undefined;
  }
}
