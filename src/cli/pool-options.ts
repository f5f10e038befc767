import { type Command, InvalidArgumentError } from "commander";
import { type Budget, type PoolOptions, type Request, SubagentError } from "../index.js";
import { parseBudget, parseCount, parseDuration, parseNumber } from "./arguments.js";

export interface PoolFlags {
  concurrency?: number;
  perAgent?: Record<string, number>;
  budget?: Budget;
  totalBudget?: Budget;
  startAhead?: number;
  timeout?: number;
  idleTimeout?: number;
}

/** Declares the limits that `batch`, `mcp` and `worker` share. */
export function addPoolOptions(command: Command): Command {
  return command
    .option("--concurrency <count>", "how many tasks run at once (default: 4)", parseCount)
    .option("--per-agent <agent=count>", "a lower limit for one agent, such as claude=2 (repeatable)", addLimit)
    .option("--budget <caps>", "caps for each task, as in toolCalls=200,tokens=500000,costUsd=2.5", parseBudget)
    .option("--total-budget <caps>", "the same for all tasks together; past it no more start", parseBudget)
    .option("--timeout <duration>", "limit for each task, from when it leaves the queue (default: 30m)", parseDuration)
    .option("--idle-timeout <duration>", "limit for silence from an agent (default: 5m)", parseDuration);
}

/** For a command whose tasks queue in its own pool. */
export function addStartAhead(command: Command): Command {
  const description = "most queued tasks whose agent starts early; 0 for none (default: 8)";
  return command.option("--start-ahead <count>", description, parseNumber);
}

/** `agents` are the names that may run. A limit for any other is a slip, which would leave the meant one unlimited. */
export function poolOptionsOf(
  { concurrency, perAgent = {}, totalBudget, startAhead }: PoolFlags,
  agents: string[],
): PoolOptions {
  const stray = Object.keys(perAgent).find((name) => !agents.includes(name));
  if (stray === undefined) return { concurrency, perAgent, budget: totalBudget, startAhead };
  const hint = `Choose from: ${[...new Set(agents)].join(", ")}.`;
  throw new SubagentError("invalid_request", `--per-agent names "${stray}", which is not an agent here.`, hint);
}

export function taskLimitsOf(flags: PoolFlags): Pick<Request, "budget" | "timeoutMs" | "idleTimeoutMs"> {
  return { budget: flags.budget, timeoutMs: flags.timeout, idleTimeoutMs: flags.idleTimeout };
}

function addLimit(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [, agent, count] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (agent && count) return { ...earlier, [agent]: parseCount(count) };
  throw new InvalidArgumentError("Give an agent and a count, such as claude=2.");
}
