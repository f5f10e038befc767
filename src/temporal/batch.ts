// `subagent batch --temporal`: one workflow for each task, under an id that a later client finds again.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { fingerprint } from "../acpclient/fingerprint.js";
import { inHome } from "../acpclient/paths.js";
import { writePrivateFile } from "../acpclient/private-file.js";
import { oneLine, type PoolOptions, type Result } from "../index.js";
import { log } from "../log.js";
import { Scheduler } from "../pool/scheduler.js";
import { State } from "../pool/state/index.js";
import { invalid } from "../request/check-fields.js";
import type { RemoteTask } from "./contract.js";
import { receive } from "./receive.js";
import { reach, type Server } from "./server.js";
import { Workflows } from "./workflows.js";

export interface RemoteOptions extends Pick<PoolOptions, "state" | "retryFailed" | "concurrency" | "perAgent"> {
  /** What tells this batch from others that were started in `cwd`. */
  source: string;
  /** Where changes to a repository are received. */
  cwd: string;
  batchId?: string;
}

export class RemoteBatch {
  readonly #queue: Scheduler;
  /** Git does the receiving, so a few at a time are enough. */
  readonly #receiving = new Scheduler(4, {});
  readonly #stop = new AbortController();
  readonly #underWay = new Set<Promise<unknown>>();
  #closing: Promise<void> | undefined;

  private constructor(
    private readonly id: string,
    private readonly workflows: Workflows,
    private readonly state: State,
    private readonly options: RemoteOptions,
    private readonly forget: () => void,
  ) {
    this.#queue = new Scheduler(options.concurrency ?? Number.POSITIVE_INFINITY, options.perAgent ?? {});
  }

  static async open(server: Server, options: RemoteOptions): Promise<RemoteBatch> {
    const { connection, address, namespace, taskQueue, hasWorkers } = await reach(server, (settings) =>
      Connection.connect(settings),
    );
    const { batchId, source, cwd, retryFailed = false } = options;
    const workflows = new Workflows(new Client({ connection, namespace }), taskQueue);
    const name = fingerprint([address, namespace, batchId ?? [taskQueue, source, cwd]]);
    const folder = options.state ?? inHome(process.env, `.local/state/acp-subagents/batches/${name}`);
    try {
      if (!hasWorkers) log(`No worker is on the queue "${taskQueue}" yet. The tasks wait for one.`);
      const state = new State(folder, retryFailed);
      const id = batchId ?? idIn(join(folder, "subagent-tasks", "batch.json"));
      // Unless it was asked to be kept, the same command starts a new batch once this one has ended.
      const forget = (): void => void (options.state ?? batchId ?? rmSync(folder, { recursive: true, force: true }));
      return new RemoteBatch(id, workflows, state, options, forget);
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  perform(
    { key, task }: { key: string; task: RemoteTask },
    show?: (doing: string) => void,
  ): Promise<{ result: Result; wasStored: boolean }> {
    const { cwd, retryFailed = false } = this.options;
    const { signal } = this.#stop;
    const work = fingerprint(
      Object.entries(task)
        .filter(([name]) => !LEEWAY.test(name))
        .sort(),
    );
    const workflowId = `subagent-${this.id}-${oneLine(key, 60)}-${fingerprint([key, work]).slice(0, 12)}`;
    let wasStored = true;
    const kept = this.state.keep(key, { identity: { work, grants: "" }, cwd }, {}, async (trail) => {
      const conversation = task.resume && `${task.agent} ${task.resume}`;
      const run = () => this.workflows.run(workflowId, task, { retryFailed, signal, show });
      const ended = await this.#queue.within(task.agent, run, signal, conversation).finally(() => (wasStored = false));
      ({ wasStored } = ended);
      return this.#receiving.within("", () => receive(ended.result, task, cwd, trail));
    });
    this.#underWay.add(kept);
    return kept.then((result) => ({ result, wasStored })).finally(() => this.#underWay.delete(kept));
  }

  close(): Promise<void> {
    this.#stop.abort();
    this.#closing ??= Promise.allSettled(this.#underWay).then(async () => {
      this.state.close();
      if (this.workflows.isSettled) this.forget();
      else log("Some tasks may not have ended. Run the same command again to attach to them.");
      await this.workflows.close();
    });
    return this.#closing;
  }
}

/** These can change without making it another task. */
const LEEWAY = /Ms$|Retries$|^(budget|fallback|allow|sandbox|trust)$/;

function idIn(file: string): string {
  if (!existsSync(file)) {
    const id = randomUUID().slice(0, 13).replace("-", "");
    writePrivateFile(file, JSON.stringify({ format: 1, id }));
    log(`This is the batch ${id}. If this client dies, run the same command to attach again.`);
    return id;
  }
  const [, id] = /^\{"format":1,"id":"(\w+)"/.exec(readFileSync(file, "utf8")) ?? [];
  if (!id) throw invalid(`Cannot read ${file}.`, "Update acp-subagents, or delete its folder to start a new batch.");
  log(`Attaching to the batch ${id}, which an earlier run has started.`);
  return id;
}
