import "../support/sandbox.js";
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { toUniqueEdit } from "../../src/pi/agy-mode/tools/unique-edit.js";

const RUNS = { seed: 7, numRuns: 500 };
const lineLists = fc.array(fc.constantFrom("x = 1", "x = 1 ", "", "  y", "a long line that repeats ".repeat(3)), {
  maxLength: 60,
  size: "max",
});

/** As pi's edit does it: the old text must occur exactly once. */
function apply(text, { oldText, newText }) {
  assert.ok(text.includes(oldText));
  assert.equal(text.indexOf(oldText), text.lastIndexOf(oldText));
  return text.replace(oldText, () => newText);
}

test("AllowMultiple replaces just the occurrences in the range", async () => {
  const check = (above, within, below) => {
    const lines = ["x = 1", ...within, "x = 1"];
    const text = [...above, ...lines, ...below].join("\n");
    const range = { StartLine: above.length + 1, EndLine: above.length + lines.length };
    const edit = toUniqueEdit(text, {
      TargetContent: "x = 1",
      ReplacementContent: "$&",
      AllowMultiple: true,
      ...range,
    });
    assert.equal(
      apply(text, edit),
      [...above, ...lines.map((line) => line.replace("x = 1", () => "$&")), ...below].join("\n"),
    );
  };
  await fc.assert(fc.property(lineLists, lineLists, lineLists, check), RUNS);
});

test("a range of one line picks that line, whatever the line ends", async () => {
  const check = (above, below, end) => {
    const lines = [...above, "x = 1", ...below];
    const range = { StartLine: above.length + 1, EndLine: above.length + 1 };
    const edit = toUniqueEdit(lines.join(end), { TargetContent: "x = 1", ReplacementContent: "z", ...range });
    assert.equal(apply(lines.join("\n"), edit), [...above, "z", ...below].join("\n"));
  };
  await fc.assert(fc.property(lineLists, lineLists, fc.constantFrom("\n", "\r\n"), check), RUNS);
});

test("text that occurs once is found even if its lines have moved", () => {
  const edit = toUniqueEdit("a\nb\nc\n", { TargetContent: "c", ReplacementContent: "d", StartLine: 1, EndLine: 1 });
  assert.deepEqual(edit, { oldText: "c", newText: "d" });
});

test("occurrences that overlap are ambiguous", () => {
  assert.throws(() => toUniqueEdit("aaa", { TargetContent: "aa", ReplacementContent: "b" }), /more than once/);
});
