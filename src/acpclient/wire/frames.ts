import type { Wire } from "../adapter.js";
import { isWire } from "../wire-values.js";

function parse(text: string): Wire | undefined {
  try {
    const frame: unknown = JSON.parse(text);
    return isWire(frame) && frame.jsonrpc === "2.0" ? frame : undefined;
  } catch {
    return undefined;
  }
}

/** Sorts one line of an agent's stdout into a JSON-RPC frame, other text, or other text with a frame at its end. */
export function readLine(
  line: string,
  onFrame: (frame: Wire, size: number) => void,
  onText: (text: string) => void,
): void {
  const start = line.indexOf("{");
  const frame = start === -1 ? undefined : parse(start === 0 ? line : line.slice(start));
  if (!frame) onText(line);
  else {
    if (start > 0) onText(line.slice(0, start));
    onFrame(frame, line.length);
  }
}
