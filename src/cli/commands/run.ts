import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { toFailure } from "../../acpclient/errors.js";
import { unstartedResult } from "../../acpclient/result.js";
import { type Budget, custom, doctor, type McpServer, type Request, start, validateRequest } from "../../index.js";
import { type AgentFlags, addAgentOptions, agentOf, processOptionsOf } from "../agent-options.js";
import { collect, parseBudget, parseDuration } from "../arguments.js";
import { exitCodeOf } from "../exit.js";
import { readJsonFile, readPrompt } from "../input.js";
import { interruptSignal } from "../interrupt.js";
import { LastSession } from "../last-session.js";
import { stdout } from "../output.js";
import { addPolicyOptions, type PolicyFlags, rulesOf, wallsOf } from "../policy-options.js";
import { resultLine, showAsJson } from "../show-json.js";
import { showAsText } from "../show-text.js";
import { addWorktreeOptions, type WorktreeFlags, workOf } from "../worktree-options.js";
import { installWithProgress } from "./install.js";

interface Flags extends AgentFlags, PolicyFlags, WorktreeFlags {
  model?: string;
  effort?: string;
  instructions?: string;
  budget?: Budget;
  resume?: string;
  continue?: boolean;
  attach?: string[];
  schema?: string;
  mcpConfig?: string;
  timeout?: number;
  idleTimeout?: number;
  toolTimeout?: number;
  install?: boolean;
  json?: boolean;
  quiet?: boolean;
  verbose?: boolean;
}

const EXAMPLES = `
The answer goes to stdout and progress to stderr. Ctrl-C cancels cleanly.

Examples:
  subagent run agy "Review src/ for races"
  subagent run claude --allow edit --allow-command "npm test" "Fix the failing test"
  subagent run codex --allow workspace --check-command "npm test" --apply "Make the tests pass"
  git diff | subagent run gemini --model flash "Review this diff:" -
  subagent run custom --command "my-agent --acp" --json "Hello"`;

export function register(program: Command): void {
  const command = addAgentOptions(program.command("run").description("run one task on an agent"))
    .argument("[prompt...]", "the task; read from stdin when absent, or where it says -")
    .option("--model <name>", "an alias such as flash, pro or sonnet, or an id from `subagent models`")
    .option("--effort <level>", "how hard the model thinks, such as low, medium or high")
    .option("--instructions <text>", "a role, added to the agent's own prompt")
    .option("--budget <caps>", "stop past any of these, as in toolCalls=200,tokens=500000,costUsd=2.5", parseBudget)
    .option("--resume <session>", "go on with an earlier session")
    .addOption(new Option("--continue", "go on with this folder's last session with this agent").conflicts("resume"))
    .option("--attach <file>", "send a file or an image with the prompt (repeatable)", collect)
    .option("--schema <file>", "a JSON Schema, as a file or inline; stdout is then the checked JSON")
    .option("--mcp-config <file>", 'MCP servers for the agent: JSON with "mcpServers" by name')
    .option("--timeout <duration>", "limit for the whole run (default: 30m)", parseDuration)
    .option("--idle-timeout <duration>", "limit for silence from the agent (default: 5m)", parseDuration)
    .option("--tool-timeout <duration>", "limit for silence while a tool runs (default: 3 x idle)", parseDuration)
    .option("--install", "install the agent first if it is missing")
    .option("--json", "print one event a line, and last the result")
    .option("-q, --quiet", "show no progress, only denials and errors")
    .option("-v, --verbose", "also show thoughts and the agent's stderr");
  addPolicyOptions(addWorktreeOptions(command)).addHelpText("after", EXAMPLES).action(runTask);
}

async function runTask(name: string, words: string[], flags: Flags): Promise<void> {
  const agent = agentOf(name, flags);
  const options = await optionsOf(flags);
  // Mistakes show before stdin is awaited, and before any download. A registry id is no agent until it is installed.
  const checked = flags.install ? custom({ command: [name] }) : agent;
  validateRequest(checked, { ...options, prompt: "-" });
  const last = new LastSession(name, flags);
  if (flags.continue) Object.assign(options, await last.continuing(options));
  const request = { ...options, prompt: await readPrompt(words), signal: interruptSignal() };
  if (flags.install && typeof agent === "string") {
    validateRequest(checked, request);
    try {
      if (await isMissing(agent, request)) await installWithProgress(agent, request.signal);
    } catch (error) {
      if (flags.json) stdout.write(resultLine(unstartedResult(name, toFailure(error))));
      throw error;
    }
  }
  const turn = start(agent, request);
  const remember = (sessionId: string): void => last.remember(sessionId, request);
  const shown = { ...flags, worktree: Boolean(request.worktree) };
  const result = await (flags.json ? showAsJson(turn, remember) : showAsText(turn, name, shown, remember));
  process.exitCode = exitCodeOf(result);
}

function isMissing(agent: string, { env }: Request): Promise<boolean> {
  return doctor(agent, { env }).then(
    ([found]) => found?.state === "not_installed",
    () => true,
  );
}

async function optionsOf(flags: Flags): Promise<Omit<Request, "prompt">> {
  return {
    ...processOptionsOf(flags),
    model: flags.model,
    effort: flags.effort,
    allow: rulesOf(flags),
    ...wallsOf(flags),
    instructions: flags.instructions,
    budget: flags.budget,
    resume: flags.resume,
    attachments: flags.attach?.map((file) => resolve(file)),
    schema: flags.schema === undefined ? undefined : await readJsonFile(flags.schema, "--schema"),
    mcpServers:
      flags.mcpConfig === undefined ? undefined : mcpServersOf(await readJsonFile(flags.mcpConfig, "--mcp-config")),
    ...workOf(flags),
    timeoutMs: flags.timeout,
    idleTimeoutMs: flags.idleTimeout,
    toolTimeoutMs: flags.toolTimeout,
  };
}

/** From the layout that MCP hosts share. The library checks each entry. */
function mcpServersOf(config: Record<string, unknown>): McpServer[] {
  return Object.entries(config.mcpServers ?? config).map(([name, server]) => ({ ...server, name }));
}
