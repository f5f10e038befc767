// What holds for agents that have no adapter, and what is guarded although no built-in adapter declares it.
import type { Adapter } from "../acpclient/adapter.js";
import { knownModelFailure } from "../acpclient/model-failure.js";
import { signInHint } from "../acpclient/wire/replies.js";
import { asWire } from "../acpclient/wire/values.js";
import { errorInLastChunk } from "./shared/error-text.js";
import { keysOf } from "./shared/keys.js";
import { mcpTool } from "./shared/tool-facts.js";

const ERROR_START =
  /^\s*(\w*Error: |API Error|Ran into this error|unexpected status \d|exceeded retry limit|.{0,40}high demand)/;

/** The adapter of an agent of which nothing is known but how to start it. */
export function plainAdapter(name: string, locate: Adapter["locate"]): Adapter {
  const adapter: Adapter = {
    name,
    locate,
    // A model's words come in pieces and cost tokens. A program's error is one piece, and costs none.
    failureInText(ending) {
      const text = ending.reply && !ending.usage && errorInLastChunk(ending, ERROR_START);
      return text ? knownModelFailure(text, signInHint(adapter)) : undefined;
    },
    // Agents name such a tool by its server and its own name, each joined in its own way. An argument may be the title.
    toolFacts({ kind, name, title, input }, _frame, servers = []) {
      const isOwnWord = name !== undefined || !Object.values(asWire(input)).includes(title);
      const [, joined] = /^(?:Run )?(?:mcp[_.]+)?([\w.:/-]+)\??$/.exec(name ?? title) ?? [];
      if (kind !== "other" || !isOwnWord || !joined) return undefined;
      const server = [...servers]
        .sort()
        .findLast((one) => joined.startsWith(one) && /^[_.:/-]/.test(joined.slice(one.length)));
      return server ? mcpTool(server, joined.slice(server.length).replace(/^[_.:/-]+/, "")) : undefined;
    },
    // Each call sends the whole context again, so a sum of several is more than the context holds.
    countsLastCall: ({ usage, agent, contextUsed = 0 }) =>
      usage.totalTokens - usage.outputTokens <= contextUsed || /^(opencode|kilo)/i.test(agent.name ?? ""),
  };
  return adapter;
}

export const OTHER_KEYS: RegExp = keysOf(
  "AMP|AUGMENT|CEREBRAS|COHERE|DEEPSEEK|FACTORY|FIREWORKS|GROQ|MINIMAX|MISTRAL|OPENROUTER|PERPLEXITY|TOGETHER|XAI|ZAI",
);

/** By the name of an agent's program: where in the home it keeps its sign-in, if that has another name or none shows. */
export const OTHER_STATE: Readonly<Record<string, readonly string[]>> = {
  amp: [".config/amp", ".local/share/amp"],
  auggie: [".augment"],
  droid: [".factory"],
  grok: [".grok"],
  kilo: [".kilocode", ".config/kilo", ".local/share/kilo"],
  kiro: [".kiro", ".local/share/kiro-cli"],
  pi: [".pi", ".pi/agent"],
  vibe: [".vibe"],
};

/** Places where a write makes git, a shell, an editor, or another agent or its host run a command or stop asking. */
export const OTHER_PROTECTED_PATHS: readonly string[] = [
  ...[".git", ".gitconfig", ".githooks", ".husky", ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv"],
  ...[".mcp.json", ".vscode/tasks.json", ".acpxrc.json"],
  ...[".augment", ".factory", ".kiro", ".pi", ".pi-go"],
  // As agents and editors name such files, whoever makes them.
  ...["settings.json", "settings.*.json", "mcp.json", "hooks.json", "hooks"].map((name) => `.*/${name}`),
];
