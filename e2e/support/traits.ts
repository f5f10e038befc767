// Where the real agents differ. The tests are the same for all, and docs/agents.md shows this table to users.
import type { RealAgentName } from "./real-agent.js";

export interface Traits {
  /** Another model than its default, as a user names it and as the service then gets it. */
  model?: { alias: string; sent: RegExp; effortOf?: (body: any) => string };
  /** `turn` counts every model call. With `last` a turn that uses tools has no figure. */
  usage: "turn" | "last" | "none";
  stopsAtDenial?: boolean;
  /** How it can be given an MCP server. */
  mcp: "any" | "url" | "none";
  takesImages: boolean;
  /** By its own steering, by a stop before its next tool call, or as a further round. */
  steers: "itself" | "stop" | "round";
  reportsCost?: boolean;
  /** What it makes of a stream that breaks. */
  afterBreak: "starts again" | "goes on" | "fails";
  /** Whether it tells that the model, having spoken, stopped at its token limit and at a filter. */
  tells: { length: boolean; filter: boolean };
}

const usual = {
  usage: "turn",
  mcp: "any",
  takesImages: true,
  steers: "stop",
  afterBreak: "starts again",
  tells: { length: true, filter: true },
} as const;
const two = { alias: "two", sent: /^two$/ };

export const TRAITS: Record<RealAgentName, Traits> = {
  gemini: {
    ...usual,
    steers: "round",
    model: { alias: "flash", sent: /^gemini-3\.8-flash$/ },
    tells: { length: false, filter: false },
  },
  claude: {
    ...usual,
    steers: "itself",
    reportsCost: true,
    model: { alias: "sonnet", sent: /^claude-sonnet/, effortOf: (body) => body.output_config.effort },
  },
  copilot: { ...usual, model: { alias: "gpt-4o", sent: /^gpt-4o$/ }, stopsAtDenial: true, mcp: "url" },
  codex: {
    ...usual,
    steers: "itself",
    model: { alias: "5.6 luna", sent: /^gpt-5\.6-luna$/, effortOf: (body) => body.reasoning.effort },
    stopsAtDenial: true,
  },
  opencode: { ...usual, model: two, usage: "last", stopsAtDenial: true, tells: { length: false, filter: true } },
  qwen: { ...usual, model: two, stopsAtDenial: true, afterBreak: "goes on", tells: { length: false, filter: false } },
  goose: {
    ...usual,
    reportsCost: true,
    model: { alias: "gpt-4o", sent: /^gpt-4o$/ },
    afterBreak: "fails",
    tells: { length: true, filter: false },
  },
  // With a provider of the user's own it offers one model.
  cline: {
    usage: "none",
    mcp: "none",
    takesImages: false,
    steers: "stop",
    afterBreak: "fails",
    tells: { length: true, filter: false },
  },
  kimi: { ...usual, steers: "itself", model: two, usage: "none", tells: { length: false, filter: true } },
};
