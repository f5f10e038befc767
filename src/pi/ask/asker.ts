import { type Completion, createPool, SubagentError, type Task } from "../../index.js";
import type { Context, OnUpdate, Pi, ToolResult } from "../host/api.js";
import { type Mailbox, mailboxOf, type Sender } from "../host/mailbox.js";
import { textResult } from "../host/tools.js";
import { toAnswer } from "./answer.js";
import { rememberConversation, type Target } from "./conversations.js";
import { Dialogs } from "./dialogs.js";
import { showProgress } from "./progress.js";
import { describeAgent } from "./route.js";
import { chooseTarget, toTask } from "./task.js";
import { type AskParams, MAX_BACKGROUND_RUNS, MESSAGE_TYPE } from "./tool.js";
import { toPiUsage } from "./usage.js";

/** One pi session's subagents. */
export class Asker implements Sender {
  // With room for calls in the foreground beside a full set of background runs.
  readonly #pool = createPool({ concurrency: 2 * MAX_BACKGROUND_RUNS });
  readonly #dialogs = new Dialogs();
  readonly #mailbox: Mailbox;
  readonly #busyConversations = new Set<string | undefined>();
  /** By run id, until the answer is posted. */
  readonly #deliveries = new Map<string, Promise<void>>();

  constructor(
    private readonly pi: Pi,
    private readonly ctx: Context,
  ) {
    this.#mailbox = mailboxOf(pi, ctx);
    this.#mailbox.add(this);
  }

  async ask(params: AskParams, signal: AbortSignal | undefined, onUpdate?: OnUpdate): Promise<ToolResult> {
    try {
      const target = await chooseTarget(params, this.ctx);
      signal?.throwIfAborted();
      const who = `${describeAgent(target.agent)}, in ${target.cwd},`;
      const task = {
        ...toTask(params, target, this.ctx),
        ...this.#dialogs.callbacks(this.ctx, who, params.mode === "plan"),
      };
      if (task.resume && this.#busyConversations.has(task.resume)) {
        throw new Error("That conversation is still working on an earlier prompt. Wait for its answer.");
      }
      return params.background
        ? this.#startInBackground(target, task)
        : await this.#run(target, { ...task, signal }, onUpdate);
    } catch (error) {
      throw error instanceof SubagentError ? new Error(`${error.message} ${error.hint}`) : error;
    }
  }

  /** For `/agy-stop`. Resolves with what to tell the user. */
  async stop(prefix: string): Promise<string> {
    const runs = this.#pool.background.list();
    if (runs.length === 0) return "No run is in the background.";
    const chosen = runs.filter(({ id }) => prefix === "all" || id.startsWith(prefix));
    if (chosen.length !== 1 && prefix !== "all") {
      const lines = runs.map(({ id, agent, label }) => `${id} ${agent}: ${label}`);
      return ["Name one run by the start of its id, or say all:", ...lines].join("\n");
    }
    await Promise.all(chosen.map(({ id }) => this.#pool.background.stop(id)));
    return `Stopped ${chosen.map(({ id }) => id).join(", ")}.`;
  }

  // Each run has its own time limit.
  isAwaited(): boolean {
    return this.#deliveries.size > 0;
  }

  async close(): Promise<void> {
    await this.#pool.close();
    await Promise.all(this.#deliveries.values());
  }

  async #run(target: Target, task: Task, onUpdate: OnUpdate | undefined): Promise<ToolResult> {
    const turn = this.#pool.start(target.agent, task);
    this.#busyConversations.add(task.resume);
    await showProgress(describeAgent(target.agent), turn.events, onUpdate);
    const result = await turn.wait();
    this.#busyConversations.delete(task.resume);
    rememberConversation(this.pi, result.sessionId, target);
    const { text, details } = toAnswer(result, this.ctx.hasUI);
    return {
      ...textResult(text, details),
      isError: result.status !== "success",
      usage: result.usage && toPiUsage(result.usage),
    };
  }

  #startInBackground(target: Target, task: Task): ToolResult {
    if (this.#deliveries.size >= MAX_BACKGROUND_RUNS) {
      throw new Error(`${MAX_BACKGROUND_RUNS} runs are in the background already. Wait for one to answer.`);
    }
    const { id } = this.#pool.background.start(target.agent, task);
    this.#busyConversations.add(task.resume);
    const delivery = this.#pool.background.wait({ id }).then((completion) => {
      this.#busyConversations.delete(task.resume);
      this.#deliveries.delete(id);
      if (completion) this.#mailbox.whileLive(() => this.#deliver(target, completion));
    });
    this.#deliveries.set(id, delivery);
    this.#showStatus();
    const text = `Run ${id} has started on ${describeAgent(target.agent)}. A message will bring its answer, so do other work or end your turn. The user can stop it with /agy-stop ${id}.`;
    return textResult(text, { agent: target.agent, runId: id });
  }

  #deliver(target: Target, { id, result }: Completion): void {
    const { text, details } = toAnswer(result, this.ctx.hasUI);
    const { agent, model = agent, status, usage } = result;
    const ending =
      status === "cancelled" ? "was stopped by the user or with the session; do not restart it unasked" : "has ended";
    this.#mailbox.post(id, {
      customType: MESSAGE_TYPE,
      content: `Background run ${id} ${ending}. This message is not from the user.\n${text}`,
      display: true,
      details: { ...details, headline: `Run ${id}: ${details.headline}`, runId: id },
    });
    this.#showStatus();
    rememberConversation(this.pi, result.sessionId, target);
    if (!usage) return;
    this.pi.appendUsage?.({ kind: "subagent", provider: agent, model, usage: toPiUsage(usage), note: `Run ${id}` });
  }

  #showStatus(): void {
    const ids = [...this.#deliveries.keys()];
    this.ctx.ui.setStatus("ask-antigravity", ids.length > 0 ? `subagents: ${ids.join(", ")}` : undefined);
  }
}
