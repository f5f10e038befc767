import { createReadStream, fstatSync } from "node:fs";
import type { Readable } from "node:stream";
import { isatty } from "node:tty";
import { messageOf } from "../acpclient/errors.js";
import { formatSize, LIMITS } from "../acpclient/limits.js";
import { isWire } from "../acpclient/wire/values.js";
import { SubagentError } from "../index.js";

/** Reads a file or stdin as text. `what` names it in errors. */
export async function readText(source: Readable, what: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > LIMITS.prompt) throw new Error("it is too large");
      chunks.push(chunk);
    }
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    const isAccess = (error as NodeJS.ErrnoException).syscall !== undefined;
    const hint = isAccess ? "Check the path." : `Give UTF-8 text of at most ${formatSize(LIMITS.prompt)}.`;
    throw new SubagentError("invalid_request", `Cannot read ${what}: ${messageOf(error)}.`, hint);
  }
}

/** The prompt's words, with stdin in place of a `-`, or of nothing. */
export async function readPrompt(words: string[]): Promise<string> {
  if (words.length === 0 && isatty(0)) {
    throw new SubagentError("invalid_request", "There is no prompt.", "Give it after the agent's name, or pipe it in.");
  }
  const dash = words.indexOf("-");
  if (words.length > 0 && dash === -1) {
    // Reading it unasked would hang on a pipe that stays open, and would drain the input of a shell loop.
    if (fstatSync(0).isFIFO())
      process.stderr.write("notice: stdin is not read. Put a - where it belongs in the prompt.\n");
    return words.join(" ");
  }
  const parts = [
    words.slice(0, dash).join(" "),
    await readText(process.stdin, "stdin"),
    words.slice(dash + 1).join(" "),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** A JSON object from a file, or from the argument itself if it starts with a brace. */
export async function readJsonFile(argument: string, flag: string): Promise<Record<string, unknown>> {
  const isInline = argument.trimStart().startsWith("{");
  const what = isInline ? flag : `${flag} ${argument}`;
  const text = isInline ? argument : await readText(createReadStream(argument), what);
  try {
    const value: unknown = JSON.parse(text);
    if (isWire(value)) return value;
    throw new Error("it is not an object");
  } catch (error) {
    const message = `Cannot read ${what} as JSON: ${messageOf(error).replace(/\s+/g, " ")}.`;
    throw new SubagentError("invalid_request", message, "Correct it, then run again.");
  }
}
