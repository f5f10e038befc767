import { existsSync, readFileSync } from "node:fs";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { asString, asWire, asWires } from "../../acpclient/wire/values.js";
import { gateFile, outerIdFile } from "../journal.js";
import { QUESTION_ID_PREFIX } from "../phrases.js";
import { identify } from "../process-ids.js";
import type { Step, Steps, ToolStep } from "../script.js";
import { litter, spawnChild } from "./children.js";
import type { Exchange } from "./exchange.js";
import { chunk, randomHex } from "./session.js";

type StepWith<Key extends string> = Extract<Exclude<Step, string>, Record<Key, unknown>>;

/** Runs steps in order. Throws as soon as the client cancels. */
export async function perform(steps: Steps | undefined, exchange: Exchange): Promise<void> {
  const { signal } = exchange;
  for (const step of [steps ?? []].flat()) {
    await performOne(step, exchange);
    signal.throwIfAborted();
  }
}

function performOne(step: Step, exchange: Exchange): unknown {
  const { peer, folder } = exchange.runtime;
  if (typeof step === "string") return exchange.say(step);
  if ("think" in step) return exchange.update(chunk("agent_thought_chunk", step.think));
  if ("echo" in step) return known(step.echo, exchange).then((text) => exchange.say(text));
  if ("question" in step) return (step.elicit ? elicit : askQuestion)(step, exchange);
  if ("plan" in step) return exchange.update({ sessionUpdate: "plan", entries: step.plan.map(planEntry) });
  if ("context" in step) return exchange.update({ sessionUpdate: "usage_update", ...step.context });
  if ("usage" in step) return Object.assign(exchange, { usage: step.usage });
  if ("update" in step) return exchange.update(step.update);
  if ("frame" in step) return exchange.wait(peer.write(`${JSON.stringify(step.frame)}\n`));
  if ("stdout" in step) return exchange.wait(peer.write(Buffer.from(step.stdout)));
  if ("stderr" in step) return exchange.wait(peer.log(step.stderr));
  if ("request" in step) return exchange.ask(step.request, step.params ?? {});
  if ("sleep" in step) return exchange.wait(sleep(step.sleep));
  if ("gate" in step) return waitForFile(gateFile(folder, step.gate), exchange);
  if ("hang" in step) return exchange.wait(new Promise(() => {}));
  if ("repeat" in step) return repeat(step, exchange);
  if ("spawn" in step) return spawnChild(step).then((pid) => exchange.runtime.note({ related: identify(pid) }));
  if ("litter" in step) return litter();
  if ("stop" in step) return exchange.endTurn(step.stop);
  if ("reply" in step) return exchange.answer({ result: step.reply });
  if ("error" in step) return exchange.answer({ error: step.error });
  if ("exit" in step) return exit(step.exit);
  if (["read", "write", "run", "fetch", "mcp", "tool"].some((key) => key in step)) return useTool(step, exchange);
  throw new Error(`${JSON.stringify(step)} is no step.`);
}

async function known(
  what: StepWith<"echo">["echo"],
  { prompt, cwd, sessionId, session, runtime }: Exchange,
): Promise<string> {
  if (what === "pid") return outerPid(runtime.folder);
  if (what === "history") return session?.history.map((turn) => turn.prompt).join("\n") ?? "";
  const { systemPrompt, _meta } = session?.opened ?? {};
  const instructions = asString(
    asWires(asWire(systemPrompt).content)[0]?.text ?? asWire(asWire(asWire(_meta).antigravity).systemPrompt).append,
  );
  const facts: Record<string, string | undefined> = { prompt, cwd, sessionId, instructions };
  return facts[what] ?? session?.settings[what] ?? "none";
}

/** The test's process tells it, unless that is blocked. */
async function outerPid(folder: string): Promise<string> {
  const file = outerIdFile(folder, identify(process.pid));
  for (let tries = 0; tries < 200; tries++) {
    const told = existsSync(file) ? readFileSync(file, "utf8") : "";
    if (told.endsWith("\n")) return told.trim();
    await sleep(10);
  }
  return String(process.pid);
}

function planEntry(entry: StepWith<"plan">["plan"][number]): object {
  return { priority: "medium", status: "pending", ...(typeof entry === "string" ? { content: entry } : entry) };
}

async function useTool(step: ToolStep, exchange: Exchange): Promise<void> {
  const granted = await exchange.dialect.useTool(step, exchange);
  await perform(granted ? step.ifGranted : step.ifDenied, exchange);
}

async function askQuestion({ question, choices }: StepWith<"question">, exchange: Exchange): Promise<void> {
  const toolCallId = QUESTION_ID_PREFIX + randomHex(8);
  const call = { toolCallId, status: "pending", title: question, rawInput: {} };
  const options = choices.map((name, index) => ({ optionId: String(index + 1), name, kind: "allow_once" }));
  await exchange.tool(call);
  const choice = await exchange.askPermission(call, options);
  const [status, rawOutput] = choice ? ["completed", "Response received"] : ["failed", "Interaction cancelled"];
  await exchange.tool({ toolCallId, status, rawOutput });
  await exchange.say(choice ? `Answer: ${choice.name}` : "No answer");
}

/** With no choices it takes any text. A client that has not offered to be asked is not. */
async function elicit({ question, choices }: StepWith<"question">, exchange: Exchange): Promise<void> {
  const answer = { type: "string", ...(choices.length > 0 && { enum: choices }) };
  const requestedSchema = { type: "object", properties: { answer }, required: ["answer"] };
  const { result } = asWire(exchange.runtime.clientCapabilities.elicitation).form
    ? await exchange.ask("elicitation/create", { mode: "form", message: question, requestedSchema })
    : {};
  const { action, content } = asWire(result);
  await exchange.say(action === "accept" ? `Answer: ${asWire(content).answer}` : "No answer");
}

async function waitForFile(file: string, exchange: Exchange): Promise<void> {
  while (!existsSync(file)) await exchange.wait(sleep(10));
}

async function repeat({ repeat: times, steps }: StepWith<"repeat">, exchange: Exchange): Promise<void> {
  for (let done = 0; times === "forever" || done < times; done++) {
    await perform(steps, exchange);
    // Writes that never block would otherwise keep a cancel or a signal from being seen.
    if (done % 64 === 63) await exchange.wait(nextTurn());
  }
}

function exit(how: number | string): Promise<void> {
  if (typeof how === "number") process.exit(how);
  process.removeAllListeners(how);
  process.kill(process.pid, how);
  return new Promise(() => {});
}
