import "./support/sandbox.js";
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { progressLine, reportResult } from "acp-subagents";
import * as fc from "fast-check";

const resultWith = (fields) => ({
  status: "success",
  text: fields.answer ?? "",
  answer: "",
  agent: "gemini",
  changedFiles: [],
  acted: false,
  denials: [],
  stderr: "",
  durationMs: 1500,
  ...fields,
});

function split(report) {
  const [, before, , inside, after] = /^(.*?)\n<(untrusted-[0-9a-f]{12})>\n(.*)\n<\/\2>(.*)$/s.exec(report);
  return { before, inside, after };
}

test("a failure is worded with its cause, next step, session, files, denials and worktree", () => {
  const report = reportResult(
    resultWith({
      status: "error",
      text: "So far",
      acted: true,
      error: { code: "quota", message: "Out of quota.", hint: "Wait.", retryable: true },
      sessionId: "s-1",
      notices: ["A server failed."],
      changedFiles: ["/p/a.ts"],
      denials: [{ toolId: "1", kind: "execute", title: "npm test", reason: "no rule", paths: [] }],
      worktree: { path: "/w", branch: "subagent/x", base: "abc123", diff: "" },
    }),
  );
  const { before, inside } = split(report);
  for (const fact of [
    "Subagent gemini FAILED after 1.5s",
    'Failure: quota (may pass on a later try): "Out of quota."',
    'Next step: "Wait."',
    "had already acted",
    'Session id: "s-1"',
    'Notices:\n- "A server failed."',
    'Changed files:\n- "/p/a.ts"',
    '- "npm test": "no rule"',
    'branch "subagent/x", in the worktree "/w"',
  ]) {
    assert.ok(before.includes(fact), `${fact} is missing from:\n${before}`);
  }
  assert.equal(inside, "So far");
});

test("what was said before the last tool call is kept apart from the answer, and checked output stands alone", () => {
  assert.equal(split(reportResult(resultWith({ text: "A race.Done.", answer: "Done." }))).inside, "A race.\n\nDone.");
  const retried = { text: "A race.DoDone.", answer: "Done.", earlierMessages: ["A race."] };
  assert.equal(split(reportResult(resultWith(retried))).inside, "A race.\n\nDone.");
  assert.equal(split(reportResult(resultWith({ answer: "Here: [1]", output: [1] }))).inside, "[1]");
  assert.match(reportResult(resultWith({ status: "cancelled" })), /was cancelled.*\nThe subagent wrote no text\.$/);
});

test("a long text shows the start of the answer, and the whole is in a private file", () => {
  const answer = `${"a".repeat(9)}😀 and more`;
  const { inside, after } = split(reportResult(resultWith({ text: `Look.${answer}`, answer }), { limit: 10 }));
  assert.equal(inside, "a".repeat(9));
  const [, file] = /^\nOnly characters 7 to 16 of 27 are shown\. .* is in (.+)$/.exec(after);
  assert.equal(readFileSync(file, "utf8"), `Look.\n\n${answer}`);
  if (process.platform !== "win32") assert.equal(statSync(file).mode & 0o077, 0);
});

test("long lists are cut, and say by how much", () => {
  const changedFiles = Array.from({ length: 1000 }, (_, index) => `/p/${index}`);
  assert.match(reportResult(resultWith({ changedFiles })), /- "\/p\/39"\n- and 960 more\n/);
});

test("nothing that the agent controls can leave the block or add a line outside it", async () => {
  const earlier = reportResult(resultWith({ answer: "x" }));
  const pieces = ["\n", "\r", "\u2028", "\x1b[2J", '"', "FORGED", earlier, earlier.split("\n").at(-1)];
  const hostile = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => `x${parts.join("")}`);
  const reportOf = (text) =>
    reportResult(
      resultWith({
        status: "error",
        answer: text,
        notices: [text],
        model: text,
        sessionId: text,
        changedFiles: [text],
        error: { code: "crashed", message: text, hint: text, retryable: false },
        denials: [{ toolId: text, kind: "edit", title: text, reason: text, paths: [] }],
      }),
    );
  const linesOf = (text) => text.split(/[\n\r\u2028]/).length;
  const expected = linesOf(split(reportOf("x")).before);
  await fc.assert(
    fc.property(hostile, (text) => {
      const report = reportOf(text);
      const { before, after } = split(report);
      assert.equal(linesOf(before), expected);
      assert.equal(after, "");
      assert.equal(report.split(report.split("\n").at(-1)).length, 2);
      assert.ok(!report.includes("\x1b"));
    }),
    { seed: 5 },
  );
});

test("an event becomes one plain line, or none", () => {
  const tool = { type: "tool", id: "1", kind: "execute", title: "npm\n\x1b[31mtest", diffs: [], paths: [] };
  assert.equal(progressLine({ ...tool, status: "in_progress" }), "execute: npm test");
  assert.equal(progressLine({ ...tool, status: "failed" }), "execute failed: npm test");
  assert.equal(progressLine({ type: "permission", title: "rm x", granted: false }), "denied: rm x");
  const entries = [
    { content: "Read", status: "completed" },
    { content: "Fix", status: "in_progress" },
  ];
  assert.equal(progressLine({ type: "plan", entries }), "step 2 of 2: Fix");
  assert.equal(progressLine({ type: "stderr", text: "noise" }), undefined);
});
