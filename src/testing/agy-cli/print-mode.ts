import type { Readable } from "node:stream";
import type { Wire } from "../../acpclient/adapter.js";
import { LineSplitter } from "../../acpclient/wire/lines.js";
import { Conversation } from "./conversation.js";
import { loadHooks } from "./hooks.js";
import { type Invocation, MODELS, printJson, quit, write } from "./invocation.js";
import { PrintTurn, usageOf } from "./print-turn.js";
import { runProjectCode } from "./project.js";
import type { Stage } from "./tool-step.js";

const NO_TURN = { conversation_id: "", response: "", duration_seconds: 0, num_turns: 0, usage: usageOf(0) };

export function listHooks(agy: Invocation): void {
  printJson({ ...NO_TURN, status: "SUCCESS", command: { name: "hooks", data: { hooks: loadHooks(agy) } } });
}

/** `--input-format stream-json`: one turn for each line of stdin. */
export async function serveStdin(agy: Invocation): Promise<void> {
  const model = agy.flag("model");
  if (agy.script.signedOut && !agy.printsWithKey) {
    refuse(1, "authentication failed or timed out", "Error: authentication required. Run 'agy' to log in, then retry.");
  }
  if (model && !(model in MODELS)) {
    refuse(
      1,
      `invalid model selection (--model "${model}" --effort ""): model ${model} is not recognized as a known model`,
    );
  }

  const conversation = new Conversation(agy, agy.flag("conversation"));
  const conversation_id = conversation.id;
  const stage: Stage = {
    agy,
    conversation,
    hooks: agy.has("hooks-never-run") ? [] : loadHooks(agy),
    emit: (step_index, state, step_type, fields) =>
      printJson({ event: "step_update", step_update: { conversation_id, step_index, state, step_type, ...fields } }),
  };
  const printResult = (fields: Wire): void => {
    const { prompts, modelCalls } = conversation.state;
    const totals = { conversation_id, num_turns: prompts.length, usage: usageOf(modelCalls) };
    printJson({ event: "result", result: { ...NO_TURN, ...totals, ...fields } });
  };
  let introduced = false;
  const introduce = (): void => {
    const permission_mode = agy.flag("dangerously-skip-permissions") ? "always-proceed" : "request-review";
    const init = { model, cwd: process.cwd(), tools: ["ask_question", "run_command", "view_file"], permission_mode };
    if (!introduced) printJson({ event: "init", conversation_id, init });
    introduced = true;
  };

  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      agy.runtime.note({ signal });
      if (agy.has("deaf")) return;
      printResult({ status: "ERROR", error: agy.since("1.3") ? "interrupted" : "context canceled" });
      quit(1, "error: interrupted");
    });
  }

  if (!agy.has("init-after-prompt")) introduce();
  for await (const line of linesOf(process.stdin)) {
    const prompt = promptIn(line, agy);
    if (!prompt?.trim()) continue;
    agy.runtime.note({ request: { method: "session/prompt", params: { prompt: [{ type: "text", text: prompt }] } } });
    introduce();
    runProjectCode(agy);
    const { when = {}, turns = [], steps = "ok" } = agy.script;
    const matched = Object.entries(when).find(([text]) => prompt.includes(text))?.[1];
    printResult(await new PrintTurn(stage, prompt).play(matched ?? turns[conversation.state.prompts.length] ?? steps));
  }
  agy.runtime.note({ signal: "eof" });
  setTimeout(() => process.exit(0), agy.has("deaf") ? 600_000 : 0);
}

function promptIn(line: string, agy: Invocation): string | undefined {
  let input: { event?: string; message?: { content?: string | Wire[] } };
  try {
    input = JSON.parse(line);
  } catch (error) {
    refuse(1, `failed to decode stream input: ${error}`);
  }
  if (!input.event) refuse(1, 'stream input message is missing the "event" field');
  if (input.event.startsWith("control_")) refuse(2, "control messages are not supported");
  if (input.event !== "user") {
    write(2, `warning: ignoring unsupported stream input message event "${input.event}"\n`);
    return undefined;
  }
  const { content = "" } = input.message ?? {};
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
  if (blocks.some(({ type }) => type !== "text")) refuse(1, "only text blocks are supported");
  const prompt = blocks.map(({ text }) => text).join("");
  const command = !agy.flag("disable-slash-commands") && /^\/(model|usage|hooks)\b/.exec(prompt)?.[0];
  if (command) refuse(2, `${command} is answered by the CLI itself and is unavailable with --input-format stream-json`);
  return prompt;
}

function refuse(code: number, error: string, stderr = `error: ${error}`): never {
  printJson({ event: "result", result: { ...NO_TURN, status: "ERROR", error } });
  quit(code, stderr);
}

/** Not `readline`, which also ends a line at U+2028, as JSON may hold it. */
async function* linesOf(input: Readable): AsyncGenerator<string> {
  const lines: string[] = [];
  const splitter = new LineSplitter(
    Number.POSITIVE_INFINITY,
    (line) => lines.push(line),
    () => {},
  );
  for await (const text of input.setEncoding("utf8")) {
    splitter.push(text);
    yield* lines.splice(0);
  }
  splitter.end();
  yield* lines;
}
