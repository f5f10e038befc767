import { oneLine } from "./acpclient/text.js";

/** One line on stderr, for the person who has started a server, a worker or a batch. MCP hosts keep it in their logs. */
export function log(text: string): void {
  process.stderr.write(`subagent: ${oneLine(text, 1000)}\n`);
}
