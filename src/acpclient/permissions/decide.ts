import type { RequestPermissionResponse } from "@agentclientprotocol/sdk/unstable";
import type { Adapter, Wire } from "../adapter.js";
import { messageOf } from "../errors.js";
import type { CallbackContext, Question, SessionOptions } from "../request.js";
import type { Denial } from "../result.js";
import type { Entry } from "../turn/ledger.js";
import type { Transcript } from "../turn/transcript.js";
import { abortReason, onAbort, unlessAborted } from "../waiting.js";
import { asWire, asWires } from "../wire/values.js";
import { actionOf, isHarmless } from "./action.js";
import { grantOf } from "./audit.js";

export const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

/** Answers one round's permission requests and questions. A request that is `withdrawn` is no denial. */
export class Decider {
  /** How many answers the caller is working on. */
  waiting = 0;

  /** Once `stopped` aborts, every request is answered `cancelled`. */
  constructor(
    private readonly adapter: Adapter,
    private readonly settings: SessionOptions,
    private readonly transcript: Transcript,
    private readonly stopped: AbortSignal,
  ) {}

  /** The reply to a `session/request_permission`. */
  async answer(entry: Entry, params: Wire, withdrawn: AbortSignal): Promise<RequestPermissionResponse> {
    const { call } = entry;
    const options = asWires(params.options).filter((option) => typeof option.optionId === "string");
    // The "always" options are never chosen: agents store them, and would stop asking.
    const once = options.filter((option) => option.kind === "allow_once");
    let optionId: unknown;
    entry.isQuestion = this.adapter.isQuestion?.(call) || (once.length > 1 && call.kind === "other");
    if (entry.isQuestion) {
      const choices = options.map(({ optionId, name }) => ({ id: String(optionId), label: String(name ?? optionId) }));
      optionId = await this.ask({ text: call.title, options: choices }, withdrawn, call.id);
      entry.refused = optionId === undefined;
    } else {
      entry.refused = !(await this.#decide(entry, asWire(params.toolCall), once.length > 0, withdrawn));
      optionId = (entry.refused ? options.find((option) => option.kind === "reject_once") : once[0])?.optionId;
    }
    if (typeof optionId !== "string" || this.stopped.aborted || withdrawn.aborted) return CANCELLED;
    return { outcome: { outcome: "selected", optionId } };
  }

  /** Puts a question to the caller, and resolves with the chosen option's id, or with the text if it has no options. */
  async ask(question: Question, withdrawn: AbortSignal, toolId = ""): Promise<string | undefined> {
    const { onQuestion } = this.settings;
    const { value, fault } = onQuestion ? await this.#consult(onQuestion, question, withdrawn) : {};
    const isFreeText = question.options.length === 0 && typeof value === "string";
    const options = isFreeText ? [{ id: value, label: value }] : question.options;
    const chosen = options.find(({ id }) => id === value) ?? options.find(({ label }) => label === value);
    const declined = !onQuestion
      ? "nobody is there to answer questions; pass onQuestion, or settle it in the prompt"
      : (fault ??
        (value === undefined ? "the caller declined" : `onQuestion chose "${value}", which is not an option`));
    const reason = chosen ? `answered "${chosen.label}"` : declined;
    this.#report(
      { toolId, kind: "question", title: question.text, paths: [], reason },
      chosen !== undefined,
      withdrawn,
    );
    return chosen?.id;
  }

  async #decide(entry: Entry, frame: Wire, canGrantOnce: boolean, withdrawn: AbortSignal): Promise<boolean> {
    const { call } = entry;
    const { policy } = this.transcript;
    const { onPermission, mcpServers = [] } = this.settings;
    const servers = mcpServers.map(({ name }) => name);
    const action = actionOf(this.adapter, call, frame, servers);
    const objection = canGrantOnce ? policy.objection(action) : "the agent offered no way to allow it only once";
    let granted = objection === undefined && !this.stopped.aborted;
    let reason = objection ?? "the policy allows it";
    if (objection !== undefined && canGrantOnce && onPermission) {
      const { value, fault } = await this.#consult(onPermission, { ...call, ...action, reason }, withdrawn);
      granted = value === true;
      reason = granted ? "the caller allowed it" : `${objection}, and ${fault ?? "the caller denied it"}`;
    }
    const { kind, paths, command, role } = action;
    if (granted) entry.grant = grantOf(action, call, policy.cwd);
    this.transcript.acted ||= granted && (command !== undefined || !(isHarmless(kind) || role === "bookkeeping"));
    if (granted && this.transcript.trail?.saved) await this.transcript.trail.saved;
    const subject = { toolId: call.id, kind, title: call.title, paths, ...(command && { command }), reason };
    this.#report(subject, granted, withdrawn);
    return granted;
  }

  /** Runs the caller's own code for as long as the turn needs it. Meanwhile the agent's silence does not count. */
  async attend<Value>(
    run: (context: CallbackContext) => Value | Promise<Value>,
    withdrawn: AbortSignal,
  ): Promise<Value> {
    const needless = new AbortController();
    const { signal } = needless;
    const subscriptions = [this.stopped, withdrawn].map((cause) => onAbort(cause, () => needless.abort()));
    this.waiting++;
    try {
      if (this.stopped.aborted) throw abortReason(this.stopped);
      return await unlessAborted(Promise.resolve(run({ signal })), signal);
    } finally {
      this.waiting--;
      for (const unsubscribe of subscriptions) unsubscribe();
    }
  }

  #consult<Subject, Value>(
    callback: (subject: Subject, context: CallbackContext) => Value | Promise<Value>,
    subject: Subject,
    withdrawn: AbortSignal,
  ): Promise<{ value?: Value; fault?: string }> {
    return this.attend((context) => callback(subject, context), withdrawn).then(
      (value) => ({ value }),
      (error) => ({ fault: `the callback threw: ${messageOf(error)}` }),
    );
  }

  #report(subject: Denial, granted: boolean, withdrawn: AbortSignal): void {
    const { toolId, kind, title } = subject;
    const moot = this.stopped.aborted ? "the turn stopped" : withdrawn.aborted ? "the agent withdrew it" : undefined;
    if (!granted && !moot) this.transcript.denials.push(subject);
    const reason = (!granted && moot) || subject.reason;
    this.transcript.outlet.emit({ type: "permission", toolId, kind, title, granted, reason });
  }
}
