import { SubagentError, toError, toFailure } from "../errors.js";
import type { Event, ToolCall } from "../events.js";
import type { Env } from "../request.js";
import { failed, type Result } from "../result.js";
import { oneLine, plainText } from "../text.js";
import type { EventQueue } from "../turn/event-queue.js";
import { openRecorder, type Recorder } from "./recorder.js";
import { MASK, type RedactedStream, Redactor } from "./redactor.js";
import { secretsIn } from "./secrets.js";

const TAIL_LENGTH = 8192;
/** How much of the log becomes events in one turn, and how much of anything waits for a turn. */
const BUDGET = 1 << 20;
const EVENT_OVERHEAD = 32;
const MOST_NOTICES = 100;

/** The one way out for all that comes from an agent's process, and so the one place where it is redacted. */
export class Outlet {
  recorder: Recorder | undefined;
  readonly #redactor = new Redactor([]);
  readonly #speech = { message: this.#redactor.stream(), thought: this.#redactor.stream() };
  readonly #strayText = this.#redactor.stream();
  readonly #toolOutputs = new Map<string, RedactedStream>();
  readonly #notices = new Set<string>();
  #tail = "";
  #events: EventQueue | undefined;
  #backlog: [Event, number][] = [];
  #spent = 0;

  hide(secrets: string[]): void {
    if (secrets.length > 0) this.#redactor.add(secrets);
  }

  record(file: string, agent: string): void {
    this.recorder = openRecorder(file, agent, this.#redactor);
  }

  /** Sends events to a turn from now on, or keeps them for the next. */
  attach(events: EventQueue | undefined): void {
    this.#events = events;
    this.#spent = 0;
    for (const [event, size] of this.#backlog.splice(0)) this.#send(event, size);
  }

  /** For whole events. `size` is roughly how many characters one holds. */
  emit(event: Event, size = 0): void {
    this.#send(this.#redactor.value(event), size);
  }

  /** A call's state. Its id and its paths are never redacted. */
  tool({ id, kind, name, title, status, input, output, diffs, paths }: ToolCall, size: number): void {
    const redactor = this.#redactor;
    const event: Event = {
      type: "tool",
      id,
      kind,
      title: redactor.text(title),
      status,
      diffs: redactor.value(diffs),
      paths,
    };
    if (name !== undefined) event.name = redactor.text(name);
    if (input !== undefined) event.input = redactor.value(input);
    if (output !== undefined) event.output = redactor.text(output);
    this.#toolOutputs.delete(id);
    this.#send(event, Math.max(size, output?.length ?? 0));
  }

  /** Sends a chunk, and returns what was shown: the possible start of a secret waits for the next, or for none. */
  say(type: "message" | "thought", chunk: string | undefined, size = 0): string {
    const text = chunk === undefined ? this.#speech[type].flush() : this.#speech[type].push(chunk);
    if (text) this.#send({ type, text }, size);
    if (type === "message" && text !== chunk && text.includes(MASK))
      this.notice(`A credential was replaced by ${MASK}.`);
    return text;
  }

  toolOutput(toolId: string, piece: string): void {
    const stream = this.#toolOutputs.get(toolId) ?? this.#redactor.stream();
    this.#toolOutputs.set(toolId, stream);
    const text = stream.push(piece);
    if (text) this.#send({ type: "tool_output", toolId, text }, text.length);
  }

  /** A message chunk that belongs to no turn. */
  stray(chunk: string): void {
    this.notice(`Text arrived outside its turn, and is no part of an answer: ${this.#strayText.push(chunk)}`);
  }

  /** Something that the caller should know: an event now, and an entry in the next result. */
  notice(raw: string | undefined): void {
    const text = raw && this.#redactor.log(oneLine(raw, 1000));
    if (!text || this.#notices.has(text)) return;
    if (this.#notices.add(text).size > MOST_NOTICES)
      this.#notices.delete(this.#notices.values().next().value as string);
    this.#send({ type: "notice", text }, text.length);
  }

  /** A line that the program wrote for itself. Past the budget only the tail of stderr is kept. */
  log(type: "stderr" | "notice", line: string): void {
    if (type === "stderr") this.#tail += `${line}\n`;
    if (this.#tail.length > 8 * TAIL_LENGTH) this.#trimTail();
    if (this.#spent > BUDGET) return;
    this.#spent += line.length + EVENT_OVERHEAD;
    const text = this.#redactor.log(plainText(line));
    if (text.trim()) this.#send({ type, text }, line.length);
    if (this.#spent > BUDGET)
      this.notice("The agent's log is too long to show. The result keeps the tail of its stderr.");
  }

  /** The last lines of stderr. */
  get stderr(): string {
    this.#trimTail();
    return this.#redactor.log(plainText(this.#tail));
  }

  /** Completes a result with the notices and stderr. Its text has come through `say`. */
  result(raw: Result): Result {
    const denials = raw.denials.map((denial) => ({ ...this.#redactor.value(denial), paths: denial.paths }));
    const result = { ...raw, denials, notices: [...this.#notices], stderr: this.stderr };
    this.#notices.clear();
    return raw.error ? failed(result, this.#redactor.value(raw.error, "log")) : result;
  }

  /** What to reject with, for a call that has no result. */
  error(thrown: unknown): SubagentError {
    const error = toError(thrown);
    const plain = toFailure(error);
    const shown = this.#redactor.value(plain, "log");
    return shown === plain && error.constructor === SubagentError ? error : SubagentError.from(shown);
  }

  #send(event: Event, size: number): void {
    if (this.#events) this.#events.push(event, size);
    else if (this.#spent <= BUDGET) {
      this.#spent += size + EVENT_OVERHEAD;
      this.#backlog.push([event, size]);
    }
  }

  // Cut between lines, since half a secret would not be recognised.
  #trimTail(): void {
    const excess = this.#tail.length - TAIL_LENGTH;
    if (excess > 0) this.#tail = this.#tail.slice(this.#tail.indexOf("\n", excess - 1) + 1);
  }
}

/** For an error from before an agent's start, which has passed no outlet. */
export function redactedError(thrown: unknown, env: Env | undefined): SubagentError {
  const outlet = new Outlet();
  outlet.hide(secretsIn({ ...process.env, ...env }));
  return outlet.error(thrown);
}
