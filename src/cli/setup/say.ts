import { plainText } from "../../index.js";

/** A line for the person at the terminal, on stderr. */
export function say(text: string): void {
  process.stderr.write(`${plainText(text)}\n`);
}
