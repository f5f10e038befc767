import { once } from "node:events";
import type { Wire } from "../acpclient/adapter.js";
import { type Failure, failure } from "../acpclient/errors.js";
import { type Exit, type Supervised, supervise } from "../acpclient/process/supervise.js";
import { settlesWithin } from "../acpclient/waiting.js";
import { LineSplitter } from "../acpclient/wire/lines.js";
import { asString, asWire } from "../acpclient/wire/values.js";
import { failureIn, knownFailure } from "../adapters/agy-cli/failures.js";
import { type Agy, parseLine } from "./agy.js";
import { MAX_LINE } from "./limits.js";
import type { Output } from "./output.js";
import { type Step, toStep } from "./steps.js";
import { isInert, toolUse } from "./tools/vocabulary.js";

const STREAM_FLAGS = ["--input-format", "stream-json", "--output-format", "stream-json", "--disable-slash-commands"];
/** The default is 5 minutes before 1.2.6, and 0 expires at once before 1.1.28. */
const NO_TIMEOUT = ["--print-timeout", "24h"];
/** A hook can only narrow what agy would do, so agy itself must be ready to do anything. */
const LEAVE_IT_TO_THE_HOOK = "--dangerously-skip-permissions";

const DRAIN_MS = 200;
const STREAM_LAG_MS = 20;
const STDERR_TAIL = 8192;
const STDERR_BACKLOG = 1024 * 1024;

export interface Listener {
  step(step: Step): void;
  result(result: Wire): void;
  /** agy is gone, or must not go on. */
  fail(reason: Failure): void;
}

interface Options {
  cwd: string;
  /** The arguments under which the hook was proven to load. */
  args: string[];
  /** `--model` or `--effort`, with its value. */
  modelArgs: string[];
  conversation?: string;
  output: Output;
}

/** One agy in print mode, holding one conversation. It is stopped if a tool completes that was not let through. */
export class AgyProcess {
  listener: Listener | undefined;
  /** Known from `init` on. */
  conversation: string | undefined;
  /** Why it can take no further prompt. */
  failure: Failure | undefined;
  /** The end of what it wrote to stderr since the last prompt. */
  stderr = "";
  /** Resolves at `init`, or when there will be none. */
  readonly started: Promise<void>;
  #markStarted = (): void => {};
  #latestStep = -1;
  #lineCount = 0;
  #awaited: { step: number; reached: () => void }[] = [];
  readonly #allowed = new Set<number>();
  /** Background work has taken a turn of its own, whose result must not end ours. */
  #strayTurn = false;

  static async start(agy: Agy, options: Options): Promise<AgyProcess> {
    const { cwd, args, modelArgs, conversation } = options;
    const command = [...agy.command, ...args, ...modelArgs, ...STREAM_FLAGS, ...NO_TIMEOUT, LEAVE_IT_TO_THE_HOOK];
    if (conversation) command.push("--conversation", conversation);
    return new AgyProcess(await supervise(command, { cwd, env: agy.env }), options);
  }

  private constructor(
    private readonly child: Supervised,
    readonly options: Options,
  ) {
    this.started = new Promise((resolve) => {
      this.#markStarted = resolve;
    });
    const tooLarge = failure("too_large", "agy wrote a line of over 256 MiB.", "Ask for less output at a time.");
    const lines = new LineSplitter(
      MAX_LINE,
      (line) => this.#onEvent(parseLine(line)),
      () => this.#fail(tooLarge),
    );
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      lines.push(text);
      const { congestion } = options.output;
      if (!congestion) return;
      child.stdout.pause();
      void congestion.then(() => child.stdout.resume());
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_TAIL);
      // A client that does not read the log must not hold agy up.
      if (process.stderr.writableLength < STDERR_BACKLOG) process.stderr.write(text);
    });
    // Its commands may hold the pipes open after it has gone.
    const drained = Promise.allSettled([once(child.stdout, "end"), once(child.stderr, "end")]);
    void child.exited.then(async (exit) => {
      await this.#readUntil(drained, DRAIN_MS, 1);
      lines.end();
      this.#fail(crash(exit, this.stderr));
    });
  }

  send(prompt: string, listener: Listener): void {
    this.listener = listener;
    this.stderr = "";
    this.child.stdin.write(`${JSON.stringify({ event: "user", message: { content: prompt } })}\n`);
  }

  /** A hook's call and the stream travel apart. This waits for what agy wrote before that step. */
  async catchUp(step: number): Promise<void> {
    if (step <= this.#latestStep) return;
    const reached = new Promise<void>((resolve) => this.#awaited.push({ step, reached: resolve }));
    await this.#readUntil(reached, STREAM_LAG_MS, Number.POSITIVE_INFINITY);
  }

  allow(step: number): void {
    this.#allowed.add(step);
  }

  /** Ends agy and all its commands. With `idle` it may first leave by itself, saving what it has. */
  stop(state: "idle" | "busy"): Promise<void> {
    this.failure ??= failure("closed", "agy was stopped.", "Send the prompt again.");
    this.#markStarted();
    return this.child.stop({ eofMs: state === "idle" ? 1000 : 0, graceMs: 1000, signal: "SIGINT" });
  }

  /** Waits for `goal` while lines keep coming, up to `rounds` times `quietMs`. Time spent on a slow client is free. */
  async #readUntil(goal: Promise<unknown>, quietMs: number, rounds: number): Promise<void> {
    for (let left = rounds, count = -1; left > 0 && count !== this.#lineCount; left--) {
      count = this.#lineCount;
      if (await settlesWithin(goal, quietMs)) return;
      const { congestion } = this.options.output;
      if (!congestion) continue;
      await congestion;
      [left, count] = [left + 1, -1];
    }
  }

  #onEvent(event: Wire): void {
    this.#lineCount++;
    if (event.event === "step_update") this.#onStep(toStep(asWire(event.step_update)));
    else if (event.event === "result") this.#onResult(asWire(event.result));
    else if (event.event === "init") this.#onInit(asString(event.conversation_id));
  }

  #onInit(conversation: string | undefined): void {
    const wanted = this.options.conversation;
    if (wanted === undefined || conversation === wanted) this.conversation = conversation;
    // agy only warns, and starts a new one.
    else this.#fail(unknownConversation(wanted));
    this.#markStarted();
  }

  #onStep(step: Step): void {
    if (this.conversation === undefined) return;
    this.#latestStep = Math.max(this.#latestStep, step.index);
    if (step.type === "user_input") this.#strayTurn = false;
    else if (!this.listener) this.#strayTurn = true;
    this.listener?.step(step);
    if (this.#awaited.length > 0) {
      for (const { step, reached } of this.#awaited) if (step <= this.#latestStep) reached();
      this.#awaited = this.#awaited.filter(({ step }) => step > this.#latestStep);
    }
    if (step.tool && step.state === "DONE" && !this.#allowed.has(step.index) && !isInert(step.tool.name)) {
      this.#fail(unapproved(toolUse(step.tool.name, step.tool.args, this.options.cwd).title));
    }
  }

  #onResult(result: Wire): void {
    const stray = this.#strayTurn && result.status === "SUCCESS";
    this.#strayTurn = false;
    if (this.conversation === undefined) this.#fail(failureIn(asString(result.error) ?? this.stderr, "agent_error"));
    else if (!stray && !this.failure) this.listener?.result(result);
  }

  #fail(reason: Failure): void {
    if (this.failure && reason.code !== "policy_violation") return;
    this.failure = reason;
    void this.stop("busy");
    this.listener?.fail(reason);
  }
}

export function unknownConversation(id: string): Failure {
  const hint = "Start a new session. agy keeps its latest 500 conversations, under the HOME that it ran with.";
  return failure("resume_failed", `There is no agy conversation for ${id}.`, hint);
}

function unapproved(tool: string): Failure {
  const message = `agy completed "${tool}" without the approval hook's consent, and was stopped.`;
  return failure("policy_violation", message, "Check what it changed, then run `agy update` and start a new session.");
}

function crash({ code, signal }: Exit, stderr: string): Failure {
  const message = `agy ended with ${signal ?? `exit code ${code}`}. ${stderr.slice(-500)}`.trim();
  return knownFailure(stderr) ?? failure("crashed", message, "Send the prompt again; the conversation is kept.");
}
