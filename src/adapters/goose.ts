import { join } from "node:path";
import type { Adapter, Ending, Sign, ToolFacts, Wire } from "../acpclient/adapter.js";
import { type Failure, failure } from "../acpclient/errors.js";
import type { ToolCall, ToolKind } from "../acpclient/events.js";
import { modelFailure, quotaFailure } from "../acpclient/model-failure.js";
import { inHome } from "../acpclient/paths.js";
import type { Env } from "../acpclient/request.js";
import { countsIn } from "../acpclient/turn/usage.js";
import { asNumber, asString, asWire } from "../acpclient/wire/values.js";
import { errorInLastChunk } from "./shared/error-text.js";
import { keysOf } from "./shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "./shared/locate.js";
import { untrustedPlugins, withoutHooks } from "./shared/project-trust.js";
import { type Providers, providerHosts, providerNeeds } from "./shared/providers.js";
import { settingsText, visibleSignIn } from "./shared/sign-in.js";
import { mcpToolNamed } from "./shared/tool-facts.js";

const PROGRAM = { agent: "goose", names: ["goose"], args: ["acp"] };
const SIGN_IN = "Run `goose configure`, or set GOOSE_PROVIDER, GOOSE_MODEL and that provider's key.";
/** Its frames have no kind. Its own subagents never ask, so `delegate` stays a tool that only `all` grants. */
const KINDS: ReadonlyMap<unknown, ToolKind> = new Map(
  Object.entries({
    shell: "execute",
    write: "edit",
    edit: "edit",
    tree: "read",
    analyze: "read",
    read_image: "read",
  } as const),
);
const OWN_WORDS =
  /^(Ran into this error|Network error: |Please (add credits|check your account)|Unable to continue: |The model returned an empty response\. |I've reached the maximum number of actions )/;

/** goose, from the Agentic AI Foundation. */
export function goose(options: ProgramOptions = {}): Adapter {
  return {
    name: "goose",
    registryId: "goose",
    locate: ({ env }) => withEnv(locateProgram(PROGRAM, options, env), { GOOSE_MODE: "approve" }),
    // It runs the hooks and the MCP servers of a project's plugins with no question of trust.
    prepare: (launch, site) => withoutHooks(launch, untrustedPlugins(site, [join(".agents", "plugins")])),
    signIn({ env }) {
      const { variables = [] } = providerNeeds(providersOf(env), env);
      return visibleSignIn(env, variables, [join(foldersOf(env)[0] as string, "secrets.yaml")], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: keysOf("GOOSE"),
    protectedPaths: [".goose"],
    state: ({ env }) => foldersOf(env),
    signInNeeds: ({ env }) => providerNeeds(providersOf(env), env),
    hosts: ({ env }) => providerHosts(providersOf(env), env),
    askingModes: ["approve"],
    // Its reply counts the last model call alone. Its own notifications count each.
    clientMeta: { goose: { customNotifications: true } },
    countsLastCall: () => true,
    keepsCancelledWork: true,
    signs: () => readSign,
    failureInText,
    isNotice: (chunk) => chunk === "Response stopped because the model reached its output-token limit.",
    amendTool,
    toolFacts,
  };
}

/** The first holds its settings. */
function foldersOf(env: Env): string[] {
  const { GOOSE_PATH_ROOT: root } = env;
  if (root) return ["config", "data", "state"].map((name) => join(root, name));
  return [".config", ".local/share", ".local/state"].map((parent) => inHome(env, `${parent}/goose`));
}

function providersOf(env: Env): Providers {
  const settings = settingsText(join(foldersOf(env)[0] as string, "config.yaml"));
  const stored = /^(?:GOOSE_PROVIDER|active_provider):\s*["']?([\w-]+)/m.exec(settings)?.[1];
  return { names: [env.GOOSE_PROVIDER || stored], settings };
}

function readSign({ update }: Wire): Sign | undefined {
  const { sessionUpdate, usage } = asWire(update);
  const tokens = sessionUpdate === "message_usage" && countsIn(asWire(usage));
  const costUsd = asNumber(asWire(usage).cost);
  return tokens ? { usage: { ...tokens, ...(costUsd !== undefined && { costUsd }) } } : undefined;
}

/** It ends a failed turn normally, with its error as the last chunk. */
function failureInText(ending: Ending): Failure | undefined {
  const text = errorInLastChunk(ending, OWN_WORDS)?.split("\n\nPlease re")[0];
  if (text === undefined) return undefined;
  if (text.startsWith("Please")) return quotaFailure(text);
  if (text.startsWith("I've")) return failure("truncated", text, "Go on with `resume`, or split the task.");
  return modelFailure(text, SIGN_IN, text.startsWith("Unable") ? 400 : undefined);
}

function amendTool(frame: Wire): Wire {
  // A request calls every tool `other`.
  if (frame.sessionUpdate === undefined) return { ...frame, kind: undefined };
  const { toolName: name } = asWire(asWire(asWire(frame._meta).goose).toolCall);
  const kind = KINDS.get(name);
  const path =
    kind !== "execute" && kind && asString(asWire(frame.rawInput)[name === "read_image" ? "source" : "path"]);
  return name ? { ...frame, name, kind, ...(path && { locations: [{ path }] }) } : frame;
}

function toolFacts({ name = "", kind }: ToolCall, _frame: Wire, servers?: string[]): ToolFacts | undefined {
  if (kind === "execute") return { isWayToRead: true };
  if (name === "todo__todo_write" || name === "load_skill") return { role: "bookkeeping" };
  return kind === "other" ? mcpToolNamed(name, "__", servers) : { paths: [] };
}
