import { isDeepStrictEqual } from "node:util";
import type { ContentBlock, PromptResponse } from "@agentclientprotocol/sdk/unstable";
import { type Failure, messageOf, SubagentError } from "../acpclient/errors.js";
import { onAbort, settlesWithin, unlessAborted } from "../acpclient/waiting.js";
import type { Agy } from "./agy.js";
import { AgyProcess } from "./agy-process.js";
import type { Client } from "./client.js";
import type { Conversations } from "./conversations.js";
import { deny } from "./hooks/channel.js";
import { createHookFolder, type HookFolder } from "./hooks/folder.js";
import { proveHookLoads } from "./hooks/proof.js";
import { liesIn } from "./paths.js";
import { linkedFiles, promptText } from "./prompt.js";
import { errorReply } from "./replies.js";
import type { Settings } from "./settings.js";
import { Transcript } from "./transcript.js";
import { Turn } from "./turn.js";

/** agy takes seconds to start. It starts ahead of the prompt once the client has had this long to choose a model. */
const WARM_AFTER_MS = 300;
const CONFIRM_MS = 20_000;

interface SessionParts {
  agy: Agy;
  client: Client;
  conversations: Conversations;
  settings: Settings;
  cwd: string;
  /** The project, then the client's further folders. */
  roots: string[];
  /** Absent for a new session. */
  conversation?: string;
  /** Said at the first turn: until its session is open, a client does not know the id. */
  warnings: string[];
}

/** One conversation. agy cannot cancel or change its model, so for either it is stopped and started again on it. */
export class Session {
  #folder!: HookFolder;
  #process: AgyProcess | undefined;
  #turn: Turn | undefined;
  #conversation: string | undefined;
  #claim: Promise<() => Promise<void>> | undefined;
  /** Set for good once agy has got past the hook. */
  #breach: Failure | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #warming: NodeJS.Timeout | undefined;
  /** Files that a prompt has linked to, which agy may therefore read. */
  readonly #linked = new Set<string>();
  readonly #prompts = new Set<AbortController>();
  readonly #closing = new AbortController();

  constructor(readonly parts: SessionParts) {
    this.#conversation = parts.conversation;
  }

  /** Call `close` whether or not this succeeds. */
  open(): Promise<void> {
    return this.#inOrder(async () => {
      const { agy, conversations, conversation, cwd, roots, warnings } = this.parts;
      const { signal } = this.#closing;
      if (conversation) this.#claim = conversations.claim(conversation);
      await this.#claim;
      this.#folder = await createHookFolder(
        cwd,
        async (call) => this.#turn?.decide(call) ?? deny("No turn is open, so nobody can approve this."),
      );
      const others = await proveHookLoads(agy, this.#args(), { cwd, folder: this.#folder }, signal);
      for (const file of others.filter((source) => roots.some((root) => liesIn(root, source)))) {
        warnings.push(`agy runs the hooks in ${file} without asking.`);
      }
      if (conversation && !conversations.isOnDisk(conversation)) {
        const process = await this.#readyProcess();
        await unlessAborted(settlesWithin(process.started, CONFIRM_MS), signal);
        if (process.failure) throw SubagentError.from(process.failure);
      }
      this.warmSoon();
    });
  }

  /** Prompts run in order. Each has its own cancellation, so a cancel while idle touches nothing. */
  async prompt(blocks: ContentBlock[], request: AbortSignal): Promise<PromptResponse> {
    clearTimeout(this.#warming);
    const cancellation = new AbortController();
    const unsubscribe = onAbort(request, () => cancellation.abort());
    this.#prompts.add(cancellation);
    try {
      return await this.#inOrder(() => this.#runTurn(blocks, cancellation.signal));
    } finally {
      unsubscribe();
      this.#prompts.delete(cancellation);
    }
  }

  cancel(): void {
    for (const prompt of this.#prompts) prompt.abort();
  }

  warmSoon(): void {
    clearTimeout(this.#warming);
    // If it fails, the next prompt tries again and reports why.
    const warm = (): void => void this.#inOrder(() => this.#readyProcess()).catch(() => {});
    if (this.#prompts.size === 0) this.#warming = setTimeout(warm, WARM_AFTER_MS).unref();
  }

  close(): Promise<void> {
    this.#closing.abort();
    this.cancel();
    return this.#inOrder(async () => {
      await this.#process?.stop("idle");
      const release = await this.#claim?.catch(() => undefined);
      await Promise.all([this.#folder?.remove(), release?.()]);
    });
  }

  async #runTurn(blocks: ContentBlock[], signal: AbortSignal): Promise<PromptResponse> {
    const { client, conversations, settings, cwd, roots, warnings } = this.parts;
    const text = await promptText(blocks, this.#folder.attachments);
    for (const file of linkedFiles(blocks)) this.#linked.add(file);
    const process = signal.aborted ? undefined : await this.#readyProcess();
    if (!process || signal.aborted) return { stopReason: "cancelled" };
    for (const warning of warnings.splice(0)) client.warn(warning);
    const turn = new Turn(process, {
      client,
      scope: { cwd, roots: [...roots, ...this.#linked], folder: this.#folder, isReadOnly: () => settings.readOnly },
      transcriptOf: (conversation) => new Transcript(conversations.logFolder(conversation)),
      onAccepted: (conversation) => this.#adopt(conversation),
    });
    this.#turn = turn;
    const reason = await turn.run(text, signal);
    this.#turn = undefined;
    if (reason && !signal.aborted) throw errorReply(reason, turn.usage);
    const _meta = { conversationId: this.#conversation };
    // The protocol's draft has dropped `usage` from the reply, but that is where clients read it.
    return { stopReason: signal.aborted ? "cancelled" : "end_turn", ...{ usage: turn.usage }, _meta };
  }

  /** The running agy if it will do, or else a new one on the same conversation. */
  async #readyProcess(): Promise<AgyProcess> {
    const { agy, client, settings, cwd } = this.parts;
    const running = this.#process;
    if (running && !running.failure && isDeepStrictEqual(running.options.modelArgs, settings.modelArgs)) return running;
    await running?.stop("idle");
    this.#closing.signal.throwIfAborted();
    if (running?.failure?.code === "policy_violation") this.#breach = running.failure;
    if (this.#breach) throw SubagentError.from(this.#breach);
    if (!this.#folder.isIntact()) {
      const message = `The approval hook in ${this.#folder.root} was changed or removed, so agy was not started.`;
      throw new SubagentError("agent_error", message, "Resume the session anew.");
    }
    const options = { cwd, args: this.#args(), modelArgs: settings.modelArgs, conversation: this.#conversation };
    this.#process = await AgyProcess.start(agy, { ...options, output: client.output });
    return this.#process;
  }

  /** The project is passed too: old builds would otherwise take the hook folder for the whole workspace. */
  #args(): string[] {
    const roots = [...this.parts.roots, this.#folder.root];
    return [...this.parts.agy.extraArgs, ...roots.flatMap((root) => ["--add-dir", root])];
  }

  #adopt(conversation: string): void {
    if (this.#conversation) return;
    const { client, conversations } = this.parts;
    this.#conversation = conversation;
    this.#claim = conversations.claim(conversation);
    this.#claim.catch(() => {});
    try {
      conversations.remember(client.sessionId, conversation);
    } catch (error) {
      client.warn(`This session can be resumed only as ${conversation}: ${messageOf(error)}`);
    }
  }

  #inOrder<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }
}
