import type { Result, Turn } from "../index.js";
import { withFlagsInHint } from "./flag-hints.js";
import { Output, stdout } from "./output.js";

export function resultLine(result: Result): string {
  return `${JSON.stringify({ type: "result", ...withFlagsInHint(result) })}\n`;
}

/** Prints one event a line, and last the result. */
export async function showAsJson(turn: Turn, onSession: (id: string) => void): Promise<Result> {
  const lines = new Output(stdout);
  for await (const event of turn.events) {
    if (event.type === "session") onSession(event.sessionId);
    const behind = lines.write(`${JSON.stringify(event)}\n`);
    if (behind) await behind;
  }
  const result = await turn.wait();
  lines.write(resultLine(result));
  await lines.flush();
  return result;
}
