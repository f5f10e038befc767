import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Wire } from "../../acpclient/adapter.js";
import { gateFile } from "../journal.js";
import { Conversation } from "./conversation.js";
import { write } from "./invocation.js";
import type { AgyCliStep, AgyCliSteps } from "./script.js";
import { runTool, type Stage } from "./tool-step.js";
import { type Tool, toolFor } from "./tools.js";

/** Every model call costs the same, so that a turn's share can be told from the conversation's total. */
export function usageOf(calls: number): Wire {
  const [input, output] = [1000 * calls, 50 * calls];
  const extras = { thinking_tokens: 10 * calls, cache_read_tokens: 200 * calls };
  return { input_tokens: input, output_tokens: output, ...extras, total_tokens: input + output };
}

/** One turn in print mode. */
export class PrintTurn {
  #response = "";
  /** The model's response in the making. */
  #open: { step: number; content: string; thinking?: string } | undefined;
  /** Set once something has ended the turn early. */
  #ending: Wire | undefined;
  #hookDenied = false;

  constructor(
    private readonly stage: Stage,
    private readonly prompt: string,
  ) {}

  /** Resolves with the fields of the `result` that are this turn's own. */
  async play(steps: AgyCliSteps): Promise<Wire> {
    const { agy, conversation, emit } = this.stage;
    conversation.state.prompts.push(this.prompt.slice(0, 10_000));
    const step = conversation.nextStep();
    const content = `<USER_REQUEST>\n${this.prompt}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>\n</ADDITIONAL_METADATA>`;
    conversation.record(step, "USER_EXPLICIT", "USER_INPUT", { content });
    emit(step, "DONE", "user_input");
    await this.#perform(steps);
    if (this.#open || !this.#ending) this.#closeResponse()();
    conversation.flush();
    const blamed = this.#hookDenied &&
      !agy.since("1.1.20") && { status: "ERROR", error: "tool call denied by pre-tool hook" };
    return { status: "SUCCESS", response: this.#response, ...blamed, ...this.#ending };
  }

  async #perform(steps: AgyCliSteps): Promise<void> {
    for (const step of [steps].flat()) if (!this.#ending) await this.#performOne(step);
  }

  async #performOne(step: AgyCliStep): Promise<unknown> {
    const { agy, conversation } = this.stage;
    if (typeof step === "string") return this.#say(step);
    if ("clock" in step) return this.#say(`${process.hrtime.bigint()} `);
    if ("think" in step) return Object.assign(this.#openResponse(), { thinking: step.think });
    if ("echo" in step) {
      const history = conversation.state.prompts.slice(0, -1).join("\n");
      const signIn = agy.printsWithKey ? "gemini-api-key" : "oauth-personal";
      return this.#say(
        { prompt: this.prompt, history, model: agy.flag("model") ?? "none", signIn, toolOutput: "none" }[step.echo],
      );
    }
    if ("stderr" in step) return write(2, `${step.stderr}\n`);
    if ("stdout" in step) return write(1, Buffer.from(step.stdout));
    if ("sleep" in step) return sleep(step.sleep);
    if ("hang" in step) return sleep(600_000);
    if ("exit" in step) return process.exit(step.exit);
    if ("fail" in step) return this.#fail(step.fail);
    if ("call" in step) return this.#useTool({ name: step.call, args: this.#filledIn(step.args ?? {}) });
    if ("result" in step) this.#ending = step.result;
    else if ("gate" in step) while (!existsSync(gateFile(agy.runtime.folder, step.gate))) await sleep(10);
    else if ("repeat" in step) for (let done = 0; done < step.repeat; done++) await this.#perform(step.steps);
    else if ("subagent" in step) await this.#delegate(step.subagent);
    else await this.#useTool(toolFor(step, agy) as Tool);
    return undefined;
  }

  #openResponse(): { step: number; content: string; thinking?: string } {
    this.#open ??= { step: this.stage.conversation.nextStep(), content: "" };
    return this.#open;
  }

  #say(text: string): void {
    const open = this.#openResponse();
    open.content += text;
    this.#response += text;
    // Old builds cut deltas inside characters.
    const delta = this.stage.agy.since("1.1.16") ? text : text.replace(/[^\0-\x7f]/u, "\ufffd\ufffd");
    this.stage.emit(open.step, "ACTIVE", "agent_response", { text_delta: delta });
  }

  /** Returns the function that shows its end in the stream. */
  #closeResponse(tool?: Tool): () => void {
    const { conversation, emit } = this.stage;
    const { step, content, thinking } = this.#openResponse();
    this.#open = undefined;
    conversation.state.modelCalls++;
    conversation.record(step, "MODEL", "PLANNER_RESPONSE", {
      content: content || undefined,
      thinking,
      tool_calls: tool && [tool],
    });
    return () => emit(step, "DONE", "agent_response", { duration_seconds: 0.01, usage: usageOf(1) });
  }

  async #useTool(tool: Tool): Promise<boolean> {
    const { agy } = this.stage;
    const { hookDenied, softDenied } = await runTool(tool, this.stage, this.#closeResponse(tool));
    this.#hookDenied ||= hookDenied;
    if (softDenied) {
      write(
        2,
        `jetski: no output produced — a tool required the "${softDenied}" permission that headless mode cannot prompt for, so it was auto-denied.\n`,
      );
      const denied_actions = [{ action: softDenied, display_name: "RunCommand" }];
      this.#ending = { response: "", ...(agy.since("1.1.27") ? { denied_actions } : { status: "CANCELED" }) };
    }
    return !hookDenied && !softDenied;
  }

  async #delegate(steps: AgyCliSteps): Promise<void> {
    const args = { Subagents: [{ Prompt: "Help", Role: "Helper", TypeName: "self" }] };
    if (!(await this.#useTool({ name: "invoke_subagent", args }))) return;
    const stage = { ...this.stage, conversation: new Conversation(this.stage.agy), emit: () => {} };
    await new PrintTurn(stage, "Help").play(steps);
  }

  #fail(error: string): void {
    const { agy, conversation, emit } = this.stage;
    this.#open = undefined;
    emit(conversation.nextStep(), "DONE", "error_message");
    const [status, code] = /quota/i.test(error) ? ["RESOURCE_EXHAUSTED", 429] : ["UNAVAILABLE", 503];
    const short_error = `${status} (code ${code}): ${error}`;
    const report = { short_error, status, error_code: code, code_kind: "http", retryable: true, error_id: "7a429c-9" };
    write(2, `error: ${error}\n${agy.since("1.2.6") ? `AGY_ERROR: ${JSON.stringify(report)}\n` : ""}`);
    this.#ending = { status: "ERROR", error, ...(agy.since("1.4.11") && { finished_reason: "error" }) };
  }

  #filledIn(args: Wire): Wire {
    const file = [...this.prompt.matchAll(/Attached: (".*?")/g)].at(-1)?.[1];
    const places = { $ROOT: this.stage.agy.addedFolders.at(-1), $FILE: file && JSON.parse(file) };
    return JSON.parse(JSON.stringify(args), (_, value) =>
      typeof value === "string" ? value.replace(/\$ROOT|\$FILE/g, (name) => places[name as "$ROOT"] ?? name) : value,
    );
  }
}
