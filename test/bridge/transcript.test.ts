import assert from "node:assert/strict";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { Transcript } from "../../src/bridge/transcript.js";
import { sandbox } from "../support/sandbox.js";

const line = (thinking, step) => `${JSON.stringify({ step_index: step, type: "PLANNER_RESPONSE", thinking })}\n`;

function follow() {
  const { cwd } = sandbox();
  const transcript = new Transcript(cwd);
  const thoughts: string[] = [];
  const read = () => transcript.read((entry) => entry.type === "response" && thoughts.push(entry.thought));
  return { file: join(cwd, "transcript_full.jsonl"), thoughts, read };
}

test("every record is delivered once and whole, wherever the writes are cut", async () => {
  const property = fc.property(
    fc.array(fc.string({ unit: "grapheme" })),
    fc.integer({ min: 1, max: 90 }),
    (texts, size) => {
      const { file, thoughts, read } = follow();
      const bytes = Buffer.from(texts.map(line).join(""));
      for (let start = 0; start < bytes.length; start += size) {
        appendFileSync(file, bytes.subarray(start, start + size));
        read();
      }
      assert.deepEqual(thoughts, texts);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 50 });
});

test("a file that compaction has rewritten, shorter or longer, is read again without repeats", () => {
  const { file, thoughts, read } = follow();
  const long = "é".repeat(100_000);
  for (const lines of [line("first, at length", 0) + line("b", 1), line("c", 2), line(long, 3) + line("c", 2)]) {
    writeFileSync(file, lines);
    read();
  }
  assert.deepEqual(thoughts, ["first, at length", "b", "c", long]);
});
