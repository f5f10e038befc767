import type { Result, Turn } from "../index.js";
import { Output } from "./output.js";

export function resultLine(result: Result): string {
  return `${JSON.stringify({ type: "result", ...result })}\n`;
}

/** Prints one event a line, and last the result. */
export async function showAsJson(turn: Turn): Promise<Result> {
  const stdout = new Output(process.stdout);
  for await (const event of turn.events) {
    const behind = stdout.write(`${JSON.stringify(event)}\n`);
    if (behind) await behind;
  }
  const result = await turn.wait();
  stdout.write(resultLine(result));
  await stdout.flush();
  return result;
}
