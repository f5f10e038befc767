import type { Result, Turn } from "../index.js";
import { Output } from "./output.js";

/** Prints one event a line, and last the result. */
export async function showAsJson(turn: Turn): Promise<Result> {
  const stdout = new Output(process.stdout);
  for await (const event of turn.events) {
    const behind = stdout.write(`${JSON.stringify(event)}\n`);
    if (behind) await behind;
  }
  const result = await turn.wait();
  stdout.write(`${JSON.stringify({ type: "result", ...result })}\n`);
  await stdout.flush();
  return result;
}
