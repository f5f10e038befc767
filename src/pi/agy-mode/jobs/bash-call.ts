import type { ToolResult } from "../../host/api.js";
import { textOf, textResult } from "../../host/tools.js";
import type { Call } from "../tools/define.js";
import { endsWithin } from "./ends-within.js";
import { Log } from "./log.js";
import type { Ending, Runner } from "./task.js";

/** A command in pi's bash tool, which can outlive the call that started it. */
export class BashCall {
  readonly #controller = new AbortController();
  readonly #abort = (): void => this.#controller.abort();
  readonly #result: Promise<ToolResult>;
  readonly #firstUpdate: Promise<unknown>;
  #latest: ToolResult = textResult("");
  #show: ((partial: ToolResult) => void) | undefined;

  /** `onOpening` is called after the hooks and before the command starts. Returning true keeps it from starting. */
  constructor(
    private readonly call: Call,
    command: string,
    onOpening?: () => boolean,
  ) {
    this.#show = call.onUpdate;
    if (call.signal?.aborted) this.#abort();
    call.signal?.addEventListener("abort", this.#abort);
    const { promise, resolve: begin } = Promise.withResolvers<void>();
    this.#firstUpdate = promise;
    const onUpdate = (partial: ToolResult): void => {
      // Pi's bash opens with an empty update, and then looks at the signal before it starts a shell.
      if (partial.content.length === 0 && onOpening?.()) this.#abort();
      begin();
      this.#latest = partial;
      this.#show?.(partial);
    };
    this.#result = call.ctx
      .executeTool("bash", { command }, { signal: this.#controller.signal, onUpdate })
      .then(({ result, isError }) => ({ ...result, usage: undefined, isError }))
      .catch((error) => ({ ...textResult(String(error)), isError: true }))
      .finally(() => call.signal?.removeEventListener("abort", this.#abort));
  }

  result(): Promise<ToolResult> {
    return this.#result;
  }

  /** Resolves once the permission hooks are through: they may keep a dialog open for any length of time. */
  async begun(): Promise<void> {
    await Promise.race([this.#firstUpdate, this.#result]);
  }

  async outlasts(ms: number): Promise<boolean> {
    return !(await endsWithin(this.#result, ms)) && !this.#controller.signal.aborted;
  }

  /** From here on Esc leaves the command alone. Pi reports the end of its output, so that is what the log holds. */
  detach(): Runner {
    const log = new Log();
    this.call.signal?.removeEventListener("abort", this.#abort);
    const record = (result: ToolResult): void => log.replace(Buffer.from(textOf(result)));
    this.#show = record;
    record(this.#latest);
    const ended = this.#result.then((result): Ending => {
      record(result);
      const code = /Command exited with code (\d+)$/.exec(textOf(result))?.[1];
      return { code: result.isError ? (code ? Number(code) : undefined) : 0 };
    });
    return { log, ended, stop: this.#abort };
  }
}
