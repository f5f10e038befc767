import "../support/sandbox.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { heading, visible } from "../../src/pi/host/screen.js";

const PLAIN = { fg: (_color, text) => text };
const columns = (line) => [...line].reduce((sum, char) => sum + (/[界😀]/u.test(char) ? 2 : 1), 0);

test("a heading is never wider than the terminal, and holds no control character", async () => {
  const texts = fc.string({
    unit: fc.constantFrom("a", " ", "界", "😀", "\n", "\t", "\r", "\u001b[2J", "\u202e"),
    maxLength: 80,
    size: "max",
  });
  const check = (text, width) =>
    heading(PLAIN, "tool", text)
      .render(width)
      .every((line) => columns(line) <= width && !/\p{C}/u.test(line));
  await fc.assert(fc.property(texts, fc.integer({ min: 2, max: 60 }), check), { seed: 7, numRuns: 500 });
});

test("what would hide part of a command is written out", () => {
  assert.equal(visible("rm -rf x\r\u001b[Kls\nnext"), "rm -rf x\\u{d}\\u{1b}[Kls\nnext");
});
