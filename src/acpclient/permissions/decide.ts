import { resolve } from "node:path";
import type { Agent, Wire } from "../adapter.js";
import { type Failure, failure, messageOf } from "../errors.js";
import type { Event, ToolCall } from "../events.js";
import { placesOf } from "../paths.js";
import type { Question, TurnSettings } from "../request.js";
import type { Denial } from "../result.js";
import { unlessAborted } from "../waiting.js";
import { asString, asWire, asWires } from "../wire/values.js";
import { type Action, isEdit, Policy } from "./policy.js";

export const CANCELLED = { outcome: { outcome: "cancelled" } } as const;

const HARMLESS: ReadonlySet<string> = new Set(["read", "search", "think", "fetch"]);

export interface GateContext {
  agent: Agent;
  cwd: string;
  settings: TurnSettings;
  /** Aborts when the turn stops; open requests are then answered `cancelled`. */
  signal: AbortSignal;
  emit(event: Event): void;
  /** Brackets the time that the caller takes to decide. */
  whileDeciding<T>(decision: Promise<T>): Promise<T>;
}

/** Answers one turn's permission requests and questions, and keeps account of what its tools did. */
export class Gate {
  readonly denials: Denial[] = [];
  readonly changedFiles = new Set<string>();
  acted = false;

  readonly #policy: Policy;
  readonly #refusedIds = new Set<string>();
  readonly #questionIds = new Set<string>();
  /** Granted calls that named no file to edit, such as commands, and so may have changed any. */
  readonly #grantedWhole = new Set<string>();
  readonly #grantedEdits = new Set<string>();

  constructor(private readonly context: GateContext) {
    this.#policy = new Policy(context.settings.allow, context.cwd, context.agent.protectedPaths);
  }

  wasRefused(toolId: string): boolean {
    return this.#refusedIds.has(toolId);
  }

  /** The reply to a `session/request_permission` about `call`. */
  async answer(call: ToolCall, params: Wire): Promise<Wire> {
    const options = asWires(params.options).filter((option) => typeof option.optionId === "string");
    const once = options.filter((option) => option.kind === "allow_once");
    const select = (optionId: unknown): Wire =>
      optionId === undefined || this.context.signal.aborted
        ? CANCELLED
        : { outcome: { outcome: "selected", optionId } };

    if (this.context.agent.adapter.isQuestion?.(call) || (once.length > 1 && call.kind === "other")) {
      const choices = options.map(({ optionId, name }) => ({ id: String(optionId), label: String(name ?? optionId) }));
      return select(await this.ask({ text: call.title, options: choices }, call.id));
    }
    // The "always" options are never chosen: agents store them, and would stop asking.
    const granted = await this.#decide(call, this.#actionOf(call, asWire(params.toolCall)), once.length > 0);
    return select((granted ? once[0] : options.find((option) => option.kind === "reject_once"))?.optionId);
  }

  /** Puts a question to the caller, and resolves with the chosen option's id. */
  async ask(question: Question, toolId = ""): Promise<string | undefined> {
    const { onQuestion } = this.context.settings;
    this.#questionIds.add(toolId);
    const { value, fault } = await this.#consult(onQuestion && ((signal) => onQuestion(question, { signal })));
    const { options } = question;
    const chosen = options.find(({ id }) => id === value) ?? options.find(({ label }) => label === value);
    const declined = !onQuestion
      ? "nobody is there to answer questions; pass onQuestion, or settle it in the prompt"
      : (fault ??
        (value === undefined ? "the caller declined" : `onQuestion chose "${value}", which is not an option`));
    const subject = { toolId, kind: "question" as const, title: question.text, paths: [] };
    this.#report(subject, chosen !== undefined, chosen ? `answered "${chosen.label}"` : declined);
    return chosen?.id;
  }

  /** Accounts for a call that has ended. Returns a failure if it changed files that nobody had granted. */
  settle(call: ToolCall): Failure | undefined {
    if (HARMLESS.has(call.kind) && call.diffs.length === 0) return undefined;
    if (this.#questionIds.has(call.id)) return undefined;
    if (!this.wasRefused(call.id)) this.acted = true;
    if (call.status !== "completed") return undefined;
    const action = this.#actionOf(call, {});
    if (!isEdit(action.kind)) return undefined;

    const files = action.paths.map((path) => resolve(this.context.cwd, path));
    for (const file of files) this.changedFiles.add(file);
    this.acted = true;
    if (this.#grantedWhole.has(call.id)) return undefined;
    // By path and not by id, as some agents carry out an approved edit under a new one.
    const paths = files.filter((file) => !this.#grantedEdits.has(file) && !this.#grantedEdits.has(this.#placeOf(file)));
    if (paths.length === 0 && (this.#grantedEdits.size > 0 || this.#policy.level !== "read")) return undefined;
    const objection = this.#policy.objection({ kind: action.kind, paths });
    if (objection === undefined) return undefined;
    return failure(
      "policy_violation",
      `The agent changed ${paths.join(", ") || `a file ("${call.title}")`} without permission: ${objection}.`,
      "Review that change, and remove whatever lets the agent edit unasked from its own settings.",
    );
  }

  async #decide(call: ToolCall, action: Action, canGrantOnce: boolean): Promise<boolean> {
    const { onPermission } = this.context.settings;
    const objection = canGrantOnce ? this.#policy.objection(action) : "the agent offered no way to allow it only once";
    let granted = objection === undefined && !this.context.signal.aborted;
    let reason = objection ?? "the policy allows it";
    if (objection !== undefined && canGrantOnce && onPermission) {
      const request = { ...call, ...action, reason: objection };
      const { value, fault } = await this.#consult((signal) => onPermission(request, { signal }));
      granted = value === true;
      reason = granted ? "the caller allowed it" : `${objection}, and ${fault ?? "the caller denied it"}`;
    }
    if (granted) {
      const mayChange = !HARMLESS.has(action.kind) || action.command !== undefined;
      this.acted ||= mayChange;
      const files = isEdit(action.kind) ? action.paths.map((path) => resolve(this.context.cwd, path)) : [];
      for (const file of files) this.#grantedEdits.add(file).add(this.#placeOf(file));
      if (files.length === 0 && mayChange) this.#grantedWhole.add(call.id);
    }
    const { kind, paths, command } = action;
    this.#report({ toolId: call.id, kind, title: call.title, paths, ...(command && { command }) }, granted, reason);
    return granted;
  }

  async #consult<T>(callback?: (signal: AbortSignal) => T | Promise<T>): Promise<{ value?: T; fault?: string }> {
    const { signal, whileDeciding } = this.context;
    if (!callback || signal.aborted) return {};
    try {
      return { value: await whileDeciding(unlessAborted(Promise.resolve(callback(signal)), signal)) };
    } catch (error) {
      return { fault: `the callback threw: ${messageOf(error)}` };
    }
  }

  #report(subject: Omit<Denial, "reason">, granted: boolean, reason: string): void {
    const { toolId, kind, title } = subject;
    if (granted) this.#refusedIds.delete(toolId);
    else this.#refusedIds.add(toolId);
    const stopped = !granted && this.context.signal.aborted;
    if (!granted && !stopped) this.denials.push({ ...subject, reason });
    this.context.emit({
      type: "permission",
      toolId,
      kind,
      title,
      granted,
      reason: stopped ? "the turn stopped" : reason,
    });
  }

  #placeOf(file: string): string {
    return placesOf(file, this.context.cwd)[0] ?? file;
  }

  #actionOf(call: ToolCall, frame: Wire): Action {
    const facts = this.context.agent.adapter.toolFacts?.(call, frame) ?? {};
    const input = asWire(call.input);
    const stated = facts.kind ?? call.kind;
    const kind = call.diffs.length > 0 && (stated === "other" || HARMLESS.has(stated)) ? "edit" : stated;
    // An agent may label a shell command by what it seems to do, as a read or a search.
    const mayBeCommand = kind === "execute" || kind === "read" || kind === "search";
    return {
      kind,
      paths: [...new Set([...call.paths, ...(facts.paths ?? [])])],
      command: facts.command ?? (mayBeCommand ? asString(input.command) : undefined),
      commandCwd: facts.commandCwd ?? asString(input.cwd),
      mcpTool: facts.mcpTool,
    };
  }
}
