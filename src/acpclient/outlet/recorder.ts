import { closeSync, openSync, writeFileSync } from "node:fs";
import type { Wire } from "../adapter.js";
import { messageOf, SubagentError } from "../errors.js";
import { IDENTITY } from "../identity.js";
import { chunkTextOf, withChunkText } from "../wire/frames.js";
import type { Redactor } from "./redactor.js";

/** Writes a run's traffic, redacted, as one JSON object a line. docs/guarantees.md gives the format. */
export interface Recorder {
  frame(from: "client" | "agent", frame: Wire): void;
  text(from: "stdout" | "stderr", line: string): void;
  close(): void;
}

export function openRecorder(file: string, agent: string, redactor: Redactor): Recorder {
  const startedAt = performance.now();
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, "a", 0o600);
  } catch (error) {
    const message = `Cannot write the recording: ${messageOf(error)}.`;
    throw new SubagentError("invalid_request", message, "Give `record` a file in a writable folder.");
  }
  const write = (entry: Wire): void => {
    if (descriptor === undefined) return;
    try {
      writeFileSync(descriptor, `${JSON.stringify({ ms: Math.round(performance.now() - startedAt), ...entry })}\n`);
    } catch {
      // A full disk ends the recording, not the run.
    }
  };
  write({ format: 1, client: IDENTITY, agent, node: process.version, platform: process.platform });

  const chunks = redactor.stream();
  const flush = (): void => {
    const text = chunks.flush();
    if (text) write({ from: "agent", text });
  };
  return {
    frame(from, frame) {
      const text = chunkTextOf(frame);
      if (text === undefined) flush();
      const safe = text === undefined ? frame : withChunkText(frame, chunks.push(text));
      write({ from, message: redactor.value(safe, frame.error || from === "client" ? "log" : "text") });
    },
    text: (from, line) => write({ from, text: redactor.log(line) }),
    close() {
      flush();
      if (descriptor !== undefined) closeSync(descriptor);
      descriptor = undefined;
    },
  };
}
