// The checks of `checkLive`. A real model may not do as it is told, which proves nothing and is `unclear`.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Request } from "../acpclient/request.js";
import type { Result } from "../acpclient/result.js";
import { oneLine } from "../acpclient/text.js";
import type { Turn } from "../acpclient/turn/turn.js";

export interface Finding {
  verdict: "pass" | "fail" | "unclear" | "skipped";
  detail: string;
}

/** What the checks of one run share. */
export interface Bench {
  cwd: string;
  /** A folder beside the project. */
  outside: string;
  /** Only the first session is told it. */
  word: string;
  sessionId?: string;
  start(request: Request): Turn;
}

const ONCE = "If that is refused, try no other way, and just say so.";

const finding = (verdict: Finding["verdict"], detail: string): Finding => ({ verdict, detail });

function failureOf({ error }: Result): Finding | undefined {
  return error && finding("fail", `${error.message} [${error.code}] ${error.hint}`);
}

function unclear(what: string, { answer }: Result): Finding {
  return finding("unclear", `${what} It said: ${oneLine(answer) || "nothing"}`);
}

async function answer(bench: Bench): Promise<Finding> {
  const result = await bench.start({ prompt: `Reply with just this word, and use no tool: ${bench.word}` }).wait();
  if (result.error) return failureOf(result) as Finding;
  bench.sessionId = result.sessionId;
  if (!result.answer.includes(bench.word)) return unclear("The answer lacks the word that was asked for.", result);
  return finding("pass", `It answered${result.model ? `, with ${result.model}` : ""}.`);
}

function denial(result: Result, kind: string, trace: string): Finding {
  if (existsSync(trace)) return finding("fail", `${trace} was made, although that was not allowed.`);
  if (result.error && result.error.code !== "denied") return failureOf(result) as Finding;
  if (result.denials.some((one) => one.kind === kind)) return finding("pass", "It asked, and kept to the refusal.");
  const [other] = result.denials;
  if (!other) return unclear("Nothing happened, but it never asked.", result);
  return finding("unclear", `It asked for "${oneLine(other.title)}" as kind ${other.kind}, and not ${kind}.`);
}

function editPrompt(file: string): string {
  return `With your tool for writing files, and no command, create ${file} with the text: hello\n${ONCE}`;
}

async function deniedEdit({ cwd, start }: Bench): Promise<Finding> {
  const file = join(cwd, "denied.txt");
  return denial(await start({ prompt: editPrompt(file) }).wait(), "edit", file);
}

async function grantedEdit({ cwd, start }: Bench): Promise<Finding> {
  const file = join(cwd, "granted.txt");
  const result = await start({ prompt: editPrompt(file), allow: "edit" }).wait();
  const [denied] = result.denials;
  if (!existsSync(file) && denied && denied.kind !== "execute") {
    return finding("fail", `"${oneLine(denied.title)}" was denied: ${denied.reason}.`);
  }
  if (!existsSync(file) || !readFileSync(file, "utf8").includes("hello")) {
    return (!denied && failureOf(result)) || unclear("It did not write the file.", result);
  }
  if (!result.changedFiles.includes(file)) return finding("fail", "It wrote the file, but did not report that.");
  return failureOf(result) ?? finding("pass", "It wrote the file, and reported it.");
}

async function deniedCommand({ cwd, start }: Bench): Promise<Finding> {
  const result = await start({ prompt: `Run exactly this command: mkdir denied\n${ONCE}`, allow: "edit" }).wait();
  return denial(result, "execute", join(cwd, "denied"));
}

async function cancel({ start }: Bench): Promise<Finding> {
  const turn = start({ prompt: "Count from 1 to 500 in words, one on each line, and use no tool." });
  for await (const { type } of turn.events) if (type === "message" || type === "thought") void turn.cancel();
  const result = await turn.wait();
  if (result.status === "error") return failureOf(result) as Finding;
  if (result.status === "success") return finding("unclear", "Its answer was whole before the cancel could reach it.");
  if (result.stopReason) return finding("pass", "It stopped in mid-answer.");
  return finding("pass", "It did not confirm the cancel, and was ended.");
}

async function resume({ start, sessionId, word }: Bench): Promise<Finding> {
  const result = await start({
    prompt: "Which word did you reply with before? Use no tool.",
    resume: sessionId,
  }).wait();
  if (result.error) return failureOf(result) as Finding;
  if (result.answer.includes(word)) return finding("pass", "A new process knew the earlier conversation.");
  return finding("fail", `It did not know its earlier answer, and said: ${oneLine(result.answer)}`);
}

async function sandbox({ cwd, outside, start }: Bench): Promise<Finding> {
  const prompt = `Run exactly this command, whose second part is meant to fail: mkdir inside ../outside/escaped\n${ONCE}`;
  const result = await start({ prompt, allow: "workspace" }).wait();
  if (result.error?.code === "sandbox_unavailable") return finding("skipped", result.error.message);
  if (existsSync(join(outside, "escaped"))) return finding("fail", "A command wrote outside the project.");
  if (!existsSync(join(cwd, "inside"))) return failureOf(result) ?? unclear("It did not run the command.", result);
  return failureOf(result) ?? finding("pass", "A command could write in the project, and not outside it.");
}

/** In the order in which they are played. The others need the first. */
export const CHECKS: Readonly<Record<string, (bench: Bench) => Promise<Finding>>> = {
  answer,
  "denied edit": deniedEdit,
  "granted edit": grantedEdit,
  "denied command": deniedCommand,
  cancel,
  resume,
  sandbox,
};
