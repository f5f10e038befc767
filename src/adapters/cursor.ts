import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Adapter, Ask, Ending, Site, Wire } from "../acpclient/adapter.js";
import { type Failure, failure } from "../acpclient/errors.js";
import { modelFailure, quotaFailure } from "../acpclient/model-failure.js";
import { inHome } from "../acpclient/paths.js";
import { asString, asWire, asWires } from "../acpclient/wire/values.js";
import { errorInLastChunk } from "./shared/error-text.js";
import { keysOf } from "./shared/keys.js";
import { locateProgram, type ProgramOptions, withEnv } from "./shared/locate.js";
import { untrustedFiles, withoutHooks } from "./shared/project-trust.js";
import { profileFolder, settingsText, visibleSignIn } from "./shared/sign-in.js";
import { mcpTool } from "./shared/tool-facts.js";

const PROGRAM = { agent: "cursor", names: ["cursor-agent", "agent"], args: ["acp"], isIt };
const SIGN_IN = "Run `cursor-agent login`, or set CURSOR_API_KEY.";
const ERROR_CHUNK =
  /^\n\n(Error: \S|(Please sign in|Upgrade your plan|Add a payment method|Check your settings) to continue$)/;

/** Cursor's CLI. */
export function cursor(options: ProgramOptions = {}): Adapter {
  return {
    name: "cursor",
    registryId: "cursor",
    locate: ({ env }) => withEnv(locateProgram(PROGRAM, options, env), { NO_OPEN_BROWSER: "1" }),
    prepare: (launch, site) => withoutHooks(launch, projectHooks(site)),
    signIn(site) {
      const stored = join(profileFolder(site, "XDG_CONFIG_HOME", ".config"), "cursor", "auth.json");
      return visibleSignIn(site.env, ["CURSOR_API_KEY", "CURSOR_AUTH_TOKEN"], [stored], SIGN_IN);
    },
    signInHint: SIGN_IN,
    credentials: keysOf("CURSOR"),
    protectedPaths: [".cursor"],
    state: (site) => [".cursor", ".config/cursor"].map((path) => inHome(site.env, path)),
    hosts: ({ env }) => ["*.cursor.sh", "cursor.com", "*.cursor.com", env.CURSOR_API_ENDPOINT],
    // In `agent` mode it asks before a command, but never before an edit.
    askingModes: ["agent"],
    readOnlyModes: ["ask"],
    // Without it each model comes at one fixed effort.
    clientMeta: { parameterizedModelPicker: true },
    failureInText,
    toolFacts(call) {
      const { providerIdentifier, toolName } = asWire(call.input);
      return call.kind === "other" ? mcpTool(providerIdentifier, toolName) : undefined;
    },
    requests: { "cursor/ask_question": askQuestions, "cursor/create_plan": approvePlan },
  };
}

/** Another vendor's program is called `agent` too. Cursor's is a link into its own folder, or a script that names that. */
function isIt(file: string): boolean {
  const real = realpathSync(file);
  return (
    /cursor-agent/i.test(`${file} ${real}`) || (statSync(real).size < 16_384 && /cursor/i.test(settingsText(real)))
  );
}

/** A project's allow list lets commands run unasked. One that only denies is kept. */
function projectHooks(site: Site): string[] {
  const allows = (file: string): boolean => /"allow"\s*:(?!\s*\[\s*\])|\\u/.test(settingsText(file));
  const lists = untrustedFiles(site, [join(".cursor", "cli.json")]).filter(allows);
  return [...lists, ...untrustedFiles(site, [join(".cursor", "hooks.json")])];
}

function failureInText(ending: Ending): Failure | undefined {
  const text = errorInLastChunk(ending, ERROR_CHUNK);
  if (text === undefined) return undefined;
  if (text.startsWith("Please sign in")) return failure("auth_required", text, SIGN_IN);
  if (/^(Upgrade|Add a payment)/.test(text)) return quotaFailure(text);
  return modelFailure(text, SIGN_IN, text.startsWith("Check your settings") ? 400 : undefined);
}

async function askQuestions(params: Wire, ask: Ask): Promise<Wire> {
  const answers = [];
  for (const { id, prompt, options } of asWires(params.questions)) {
    const chosen = await ask({
      text: asString(prompt) ?? asString(params.title) ?? "",
      options: asWires(options).map((option) => ({ id: String(option.id), label: String(option.label ?? option.id) })),
    });
    if (chosen !== undefined) answers.push({ questionId: id, selectedOptionIds: [chosen] });
  }
  const outcome = answers.length > 0 ? { outcome: "answered", answers } : { outcome: "skipped", reason: NO_ANSWER };
  return { outcome };
}

const NO_ANSWER = "The caller gave no answer.";

async function approvePlan({ name, overview, plan }: Wire, ask: Ask): Promise<Wire> {
  const chosen = await ask({
    text: ["Accept this plan?", name, overview, plan].filter(asString).join("\n\n"),
    options: [
      { id: "accept", label: "Accept" },
      { id: "reject", label: "Reject" },
    ],
  });
  if (chosen === "accept") return { outcome: { outcome: "accepted" } };
  return { outcome: { outcome: "rejected", ...(chosen === undefined && { reason: NO_ANSWER }) } };
}
