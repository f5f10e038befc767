import type { Adapter, Sign, ToolFacts, Wire } from "../../acpclient/adapter.js";
import type { ToolCall } from "../../acpclient/events.js";
import { inHome } from "../../acpclient/paths.js";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";
import { keysOf } from "../shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";
import { providerHosts, providerNeeds } from "../shared/providers.js";
import { visibleSignIn } from "../shared/sign-in.js";
import { mcpToolNamed, searchedPaths } from "../shared/tool-facts.js";
import { PROJECT_SETTINGS, providersOf, withAsking, withTrust } from "./settings.js";

const PROGRAM = { agent: "opencode", registryId: "opencode", names: ["opencode"], args: ["acp"] };
const SIGN_IN = "Run `opencode auth login`, or pass your provider's key in `env`.";

/** OpenCode. */
export function opencode(options: ProgramOptions = {}): Adapter {
  return {
    name: "opencode",
    registryId: PROGRAM.registryId,
    locate: ({ env }) =>
      withEnv(locateProgram(PROGRAM, options, env), { OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_PRINT_LOGS: "1" }),
    prepare: (launch, site) => withAsking(withTrust(launch, site), site),
    signIn({ env }) {
      const { variables = [] } = providerNeeds(providersOf(env), env);
      const stored = inHome(env, ".local/share/opencode/auth.json");
      return visibleSignIn(env, ["OPENCODE_API_KEY", ...variables], [stored], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: keysOf("OPENCODE", "OPENCODE_AUTH_CONTENT"),
    protectedPaths: PROJECT_SETTINGS,
    state: ({ env }) => [".config", ".local/share", ".local/state"].map((parent) => inHome(env, `${parent}/opencode`)),
    signInNeeds: ({ env }) => providerNeeds(providersOf(env), env),
    hosts: ({ env }) => ["opencode.ai", "*.opencode.ai", "models.dev", ...providerHosts(providersOf(env), env)],
    askingModes: ["build"],
    // Copies that start at once all try to create or migrate its database.
    lostRace: /^Failed query: |database is locked/m,
    countsLastCall: () => true,
    // It tells its cost only when the turn is over.
    unreported: ["tokens", "costUsd"],
    keepsCancelledWork: true,
    signs,
    amendTool,
    toolFacts,
  };
}

/** A second attempt comes under the first one's message id. Only the log shows it: two streams in one step. */
function signs(): (frame: Wire) => Sign | undefined {
  let streams = 0;
  return ({ stderr }) => {
    if (typeof stderr !== "string") return undefined;
    const [, event, rest = ""] = /^timestamp=\S+ level=INFO run=\S+ message=(process|stream) (.*)/.exec(stderr) ?? [];
    if (event === "process") streams = 0;
    return event === "stream" && rest.includes(" small=false ") && ++streams > 1 ? { message: "abandoned" } : undefined;
  };
}

function amendTool(frame: Wire): Wire {
  const { sessionUpdate, title, kind, rawInput, locations } = frame;
  // Later titles may be the model's words.
  if (sessionUpdate) return sessionUpdate === "tool_call" ? { ...frame, name: title } : frame;
  // A request describes a permission, and not the call. That for a path outside the project also names its folder.
  const { filepath, parentDir } = asWire(rawInput);
  const amended = { ...frame, kind: undefined, title: undefined, rawInput: undefined };
  if (kind !== "other") return { ...amended, kind };
  return { ...amended, locations: filepath && parentDir ? [{ path: filepath }] : locations };
}

function toolFacts(call: ToolCall, frame: Wire, servers?: string[]): ToolFacts | undefined {
  const { name = "", kind } = call;
  // A request can overtake the update that brings the call's own arguments.
  const input = { ...asWire(call.input), ...asWire(frame.rawInput) };
  if (name === "todowrite" || name === "skill") return { role: "bookkeeping" };
  if (name === "websearch" || name === "codesearch") return { kind: "fetch" };
  if (kind === "search") return { paths: searchedPaths(input.path, name === "glob" && input.pattern) };
  if (kind === "other") return mcpToolNamed(name, "_", servers);
  if (kind !== "execute") return { paths: [] };
  const hasOwnInput = "command" in asWire(call.input);
  const commandCwd = hasOwnInput ? input.workdir : asWires(frame.locations)[0]?.path;
  return { command: asString(input.command), commandCwd: asString(commandCwd) };
}
