import type { CallToolResult, ServerContext } from "@modelcontextprotocol/server";
import type { Bounds } from "../ceiling/ceiling.js";
import {
  type Background,
  type BackgroundRun,
  type Completion,
  type Delivery,
  type Event,
  type Level,
  progressLine,
  type Request,
  reportResult,
} from "../index.js";
import { type LongTexts, PAGE } from "./long-texts.js";
import { type Place, Places } from "./places.js";
import { withProgress } from "./progress.js";
import { reply } from "./reply.js";

/** All that a model may set. */
export interface Delegation extends Pick<Request, "prompt" | "cwd" | "model" | "effort" | "resume"> {
  agent: string;
  worktree?: boolean;
  check?: string;
  allow?: Level;
  schema?: Record<string, unknown>;
  background?: boolean;
}

export interface RunsOptions extends Bounds {
  maxWaitMs: number;
}

const DELIVERIES: Record<Delivery, string> = {
  prompt: "The run has not begun, so this goes with its prompt.",
  injected: "The subagent has it now.",
  queued: "The subagent gets it at its next pause, and at the latest before its run ends.",
};

interface OpenRun {
  place: Place;
  doing: string;
  /** The `stop` calls under way. Each gets the result, as the call that takes it may be one that the host abandoned. */
  stoppers: ((answer: CallToolResult) => void)[];
}

/** Every delegation is a background run, so that it can outlast the call that started it. */
export class Runs {
  readonly #places: Places;
  readonly #open = new Map<string, OpenRun>();

  constructor(
    private readonly background: Background,
    private readonly texts: LongTexts,
    private readonly options: RunsOptions,
  ) {
    this.#places = new Places(options.ceiling);
  }

  async delegate(wanted: Delegation, context: ServerContext): Promise<CallToolResult> {
    const { ceiling, settings, work } = this.options;
    const { prompt, model, effort, resume, schema } = wanted;
    const agent = ceiling.agent(wanted.agent);
    const allow = ceiling.allow(wanted.allow);
    const place = this.#places.choose(wanted);
    const task = {
      ...settings,
      prompt,
      model,
      effort,
      resume,
      schema,
      allow,
      cwd: place.cwd,
      worktree: place.worktree && (work.worktree ?? true),
      check: ceiling.check(wanted.check, allow, work.check),
      checkRetries: work.checkRetries,
    };
    const state: OpenRun = { place, doing: "queued", stoppers: [] };
    const onStart = (): void => {
      state.doing = "starting";
    };
    const onEvent = (event: Event): void => {
      state.doing = progressLine(event) ?? state.doing;
    };
    const { id } = this.background.start(agent, { ...task, onStart }, { onEvent });
    this.#open.set(id, state);
    if (wanted.background) return reply(`Run ${id} is under way. Call wait with id "${id}" for its result.`);

    const answer = await this.wait(id, undefined, context);
    // The cancelled run stays listed: `wait` can still tell what it had done.
    if (context.mcpReq.signal.aborted && this.#open.has(id)) await this.background.stop(id);
    return answer;
  }

  async wait(id: string | undefined, wantedMs: number | undefined, context: ServerContext): Promise<CallToolResult> {
    const timeoutMs = Math.min(wantedMs ?? Number.POSITIVE_INFINITY, this.options.maxWaitMs);
    const waiting = this.background.wait({ id, timeoutMs, signal: context.mcpReq.signal });
    const completion = await withProgress(context, () => this.#activity(id), waiting);
    if (completion) return this.#handOver(completion);
    const lines = this.describe(id);
    if (lines.length === 0) return reply("There is nothing to wait for: every result has been handed out.");
    return reply(
      "Not finished yet. The work goes on: call wait again, and do not delegate it a second time.",
      ...lines,
    );
  }

  async steer(id: string, text: string): Promise<CallToolResult> {
    return reply(DELIVERIES[await this.background.steer(id, text)]);
  }

  async stop(prefix: string, context: ServerContext): Promise<CallToolResult> {
    const stopping = this.background.stop(prefix);
    const answer = new Promise<CallToolResult>((resolve) => {
      const [run, ...others] = this.#listed(prefix);
      if (run && others.length === 0) this.#open.get(run.id)?.stoppers.push(resolve);
    });
    const { id } = await withProgress(context, () => "stopping", stopping);
    const completion =
      this.#listed(id).length > 0 && (await this.background.wait({ id, signal: context.mcpReq.signal }));
    return completion ? this.#handOver(completion) : answer;
  }

  /** A line for each run whose result has not been handed out. */
  describe(prefix?: string): string[] {
    return this.#listed(prefix).map(({ id, agent, state, label }) => {
      return `- run ${id} (${agent}, ${state}): ${JSON.stringify(label)}`;
    });
  }

  #listed(prefix = ""): BackgroundRun[] {
    return this.background.list().filter(({ id }) => id.startsWith(prefix));
  }

  #activity(prefix: string | undefined): string {
    const [run, ...others] = this.#listed(prefix);
    if (!run || others.length > 0) return `waiting for ${run ? others.length + 1 : 0} runs`;
    return `${run.agent}: ${this.#open.get(run.id)?.doing}`;
  }

  #handOver({ id, label, result }: Completion): CallToolResult {
    const { place, stoppers } = this.#open.get(id) as OpenRun;
    this.#open.delete(id);
    this.#places.remember(place, result);
    const answer = reply(
      `Run ${id} has ended: ${JSON.stringify(label)}`,
      reportResult(result, { limit: PAGE, keep: (whole) => this.texts.keep(whole) }),
    );
    answer.isError = result.status === "error";
    for (const resolve of stoppers) resolve(answer);
    return answer;
  }
}
