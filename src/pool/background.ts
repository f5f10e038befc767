import { SubagentError } from "../acpclient/errors.js";
import type { Event } from "../acpclient/events.js";
import { oneLine } from "../acpclient/text.js";
import type { Delivery } from "../acpclient/turn/steering.js";
import type { Turn } from "../acpclient/turn/turn.js";
import { MAX_DELAY_MS, onAbort } from "../acpclient/waiting.js";
import type { AgentRef } from "../adapters/index.js";
import { ignoringErrors } from "./listeners.js";
import { checkWaitOptions } from "./options.js";
import type { Background, BackgroundRun, Completion, Task, WaitOptions } from "./types.js";

/** Queues a task. `onStart` is called later than the call itself, when the task leaves the queue. */
type Submit = (agent: AgentRef, task: Task, onStart: () => void) => { agent: string; turn: Turn };

interface Entry {
  run: BackgroundRun;
  turn: Turn;
  ended: Promise<void>;
}

interface Waiter {
  id: string | undefined;
  settle(completion?: Completion): void;
}

export class BackgroundRuns implements Background {
  readonly #submit: Submit;
  readonly #entries = new Map<string, Entry>();
  /** Not yet handed out, in the order in which they ended. */
  readonly #completions = new Map<string, Completion>();
  readonly #waiters = new Set<Waiter>();

  constructor(submit: Submit) {
    this.#submit = submit;
  }

  start(ref: AgentRef, task: Task, { onEvent }: { onEvent?: (event: Event) => void } = {}): BackgroundRun {
    const { agent, turn } = this.#submit(ref, task, () => {
      run.state = "running";
    });
    const label = oneLine(task.prompt, 80);
    const run: BackgroundRun = {
      id: this.#newId(),
      agent,
      label,
      state: "queued",
      createdAt: new Date().toISOString(),
    };
    this.#entries.set(run.id, { run, turn, ended: this.#follow(run, turn, onEvent) });
    return { ...run };
  }

  list(): BackgroundRun[] {
    return Array.from(this.#entries.values(), ({ run }) => ({ ...run }));
  }

  async wait(options: WaitOptions = {}): Promise<Completion | undefined> {
    const { timeoutMs, signal } = checkWaitOptions(options);
    const id = options.id === undefined ? undefined : this.#find(options.id).run.id;
    if (signal?.aborted || this.#entries.size === 0) return undefined;
    const ready = id === undefined ? this.#completions.values().next().value : this.#completions.get(id);
    if (ready) return this.#handOut(ready);
    return new Promise((resolve) => {
      const giveUp = (): void => waiter.settle();
      const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, Math.min(timeoutMs, MAX_DELAY_MS));
      const unsubscribe = onAbort(signal, giveUp);
      const waiter: Waiter = {
        id,
        settle: (completion) => {
          clearTimeout(timer);
          unsubscribe();
          this.#waiters.delete(waiter);
          resolve(completion && this.#handOut(completion));
        },
      };
      this.#waiters.add(waiter);
    });
  }

  async steer(id: string, text: string): Promise<Delivery> {
    return this.#find(id).turn.steer(text);
  }

  async stop(id: string): Promise<BackgroundRun> {
    const { run, turn, ended } = this.#find(id);
    await Promise.all([turn.cancel(), ended]);
    return { ...run };
  }

  /** Resolves once every run started so far has its completion. */
  async settled(): Promise<void> {
    await Promise.all(Array.from(this.#entries.values(), ({ ended }) => ended));
  }

  async #follow(run: BackgroundRun, turn: Turn, onEvent?: (event: Event) => void): Promise<void> {
    for await (const event of turn.events) if (onEvent) ignoringErrors(() => onEvent(event));
    const result = await turn.wait();
    run.state = "finished";
    const completion = { ...run, result };
    // Whoever asked for this run by its id comes before those who take any.
    const waiters = [...this.#waiters];
    const taker = waiters.find(({ id }) => id === run.id) ?? waiters.find(({ id }) => id === undefined);
    if (taker) taker.settle(completion);
    else this.#completions.set(run.id, completion);
  }

  #handOut(completion: Completion): Completion {
    this.#entries.delete(completion.id);
    this.#completions.delete(completion.id);
    for (const waiter of this.#waiters) if (waiter.id === completion.id || this.#entries.size === 0) waiter.settle();
    return completion;
  }

  #find(prefix: string): Entry {
    const exact = this.#entries.get(prefix);
    if (exact) return exact;
    const [match, ...others] = [...this.#entries.values()].filter(({ run }) => prefix && run.id.startsWith(prefix));
    if (match && others.length === 0) return match;
    const shown = JSON.stringify(oneLine(String(prefix), 40));
    const [message, hint] = match
      ? [`${others.length + 1} background runs have an id that starts with ${shown}.`, "Give more of the id."]
      : [
          `No background run has an id that starts with ${shown}.`,
          "List the runs. One leaves the list when its result is taken.",
        ];
    throw new SubagentError("invalid_request", message, hint);
  }

  #newId(): string {
    const id = Math.random().toString(16).slice(2, 10).padEnd(8, "0");
    return this.#entries.has(id) ? this.#newId() : id;
  }
}
