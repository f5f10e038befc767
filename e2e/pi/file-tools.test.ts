import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call } from "./support/model.js";
import { extension, machine } from "./support/pi.js";

const guarded = (user) =>
  user
    .read("guard.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("in print mode the file tools run in order, and pi's hooks see each one", async (t) => {
  const user = await machine(t);
  const TargetFile = join(user.cwd, "new/notes.txt");
  const calls = [
    call("write_to_file", { TargetFile, CodeContent: "one\n", toolSummary: "notes" }),
    call("write_to_file", { TargetFile, CodeContent: "two\n", Append: true }),
    call("write_to_file", { TargetFile, CodeContent: "three\n", Append: true }),
    call("replace_file_content", { TargetFile, TargetContent: "two", ReplacementContent: "$&2" }),
    call("view_file", { AbsolutePath: TargetFile }),
  ];
  const { heard } = await user.print(...extension("guard"), calls.join("\n"));
  assert.equal(heard.at(-1), "one\n$&2\nthree\n");
  assert.deepEqual(
    guarded(user).map(({ toolName }) => toolName),
    ["write", "write", "write", "edit", "read"],
  );
});

test("a hook that blocks pi's tool blocks ours, appends included", async (t) => {
  const user = await machine(t);
  user.write("forbidden.txt", "kept");
  const pi = user.rpc(...extension("guard"));
  const TargetFile = "forbidden.txt";
  for (const [name, args] of [
    ["view_file", { AbsolutePath: TargetFile }],
    ["write_to_file", { TargetFile, CodeContent: "x", Overwrite: true }],
    ["write_to_file", { TargetFile, CodeContent: "x", Append: true }],
    ["replace_file_content", { TargetFile, TargetContent: "kept", ReplacementContent: "x" }],
  ]) {
    const { text, isError } = await pi.tool(name, args);
    assert.deepEqual([text, isError], ["The guard says no.", true]);
  }
  assert.equal(user.read(TargetFile), "kept");
});

test("view_file shows a range, stops at 800 lines, and says in its own terms how to go on", async (t) => {
  const user = await machine(t);
  user.write("long.txt", Array.from({ length: 1000 }, (_, index) => `line ${index + 1}`).join("\n"));
  const pi = user.rpc();
  const view = async (args) => (await pi.tool("view_file", { AbsolutePath: "long.txt", ...args })).text;
  assert.match(await view({}), /^line 1\n.*\nline 800\n\n\[200 more lines in file. Use StartLine=801 to continue.\]$/s);
  assert.match(await view({ StartLine: 2, EndLine: 3 }), /^line 2\nline 3\n\n/);
  assert.equal(await view({ StartLine: 1000, ContentOffset: 5 }), "1000");
  assert.equal(await view({ StartLine: 5, EndLine: 4 }), "EndLine 4 comes before StartLine 5.");
  assert.equal((await pi.tool("view_file", { AbsolutePath: "missing.txt" })).isError, true);
});

test("write_to_file loses nothing that it was not told to replace", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  const write = (TargetFile, flags) => pi.tool("write_to_file", { TargetFile, CodeContent: "new", ...flags });
  user.write("a.txt", "\ufeffold\r\n");
  user.write(join(user.home, "b.txt"), "old");
  user.write("latin1.txt", Buffer.from([0xe9]));
  assert.match((await write("a.txt")).text, /exists. Set Overwrite or Append/);
  assert.match((await write("~/b.txt")).text, /exists. Set Overwrite or Append/);
  assert.match((await write("a.txt", { Overwrite: true, Append: true })).text, /only one of/);
  assert.match((await write("latin1.txt", { Append: true })).text, /not UTF-8/);
  assert.deepEqual([...readFileSync(join(user.cwd, "latin1.txt"))], [0xe9]);
  await write("a.txt", { Append: true });
  assert.equal(user.read("a.txt"), "\ufeffold\r\nnew");
  await write("a.txt", { Overwrite: true });
  assert.equal(user.read("a.txt"), "new");
});

test("write_to_file does not take this machine's files for those of a replaced write tool", async (t) => {
  const pi = (await machine(t)).rpc(...extension("elsewhere"));
  const write = async (args) => (await pi.tool("write_to_file", { CodeContent: "x", ...args })).text;
  assert.match(await write({ TargetFile: "far.txt" }), /exists/);
  assert.match(await write({ TargetFile: "far.txt", Append: true }), /Use replace_file_content/);
  assert.equal(await write({ TargetFile: "fresh.txt" }), "write elsewhere");
});

test("replace_file_content chooses among repeats by line, or takes them all, and keeps BOM and CRLF", async (t) => {
  const user = await machine(t);
  const pi = user.rpc();
  const saved = (...lines) => `\ufeff${lines.join("\r\n")}\r\n`;
  user.write("a.txt", saved("x = 1", "x = 1", "x = 1", "x = 1"));
  const replace = (args) =>
    pi.tool("replace_file_content", { TargetFile: "a.txt", TargetContent: "x = 1", ReplacementContent: "y", ...args });
  assert.match((await replace({})).text, /more than once/);
  assert.match((await replace({ StartLine: 9, EndLine: 9 })).text, /not between StartLine and EndLine/);
  assert.equal((await replace({ TargetContent: "absent" })).isError, true);
  await replace({ StartLine: 2, EndLine: 2 });
  assert.equal(user.read("a.txt"), saved("x = 1", "y", "x = 1", "x = 1"));
  await replace({ AllowMultiple: true, StartLine: 3, ReplacementContent: "z\nz" });
  assert.equal(user.read("a.txt"), saved("x = 1", "y", "z", "z", "z", "z"));
});

test("ask_question takes a choice, several, typed text or nothing", async (t) => {
  const pi = (await machine(t)).rpc();
  const options = ["red", "green", "blue"];
  const questions = [
    { question: "One?", options },
    { question: "Many?", options, is_multi_select: true },
    { question: "Other?", options },
    { question: "Open?" },
    { question: "Skipped?", options },
  ];
  pi.willAnswer(
    "green",
    "[ ] red",
    "[ ] green",
    "[x] red",
    "[ ] blue",
    "Done",
    "Type another answer",
    "pink",
    "42",
    undefined,
  );
  const { text } = await pi.tool("ask_question", { questions });
  assert.deepEqual(text.split("\n\n"), [
    "Q: One?\nA: green",
    "Q: Many?\nA: green, blue",
    "Q: Other?\nA: pink",
    "Q: Open?\nA: 42",
    "Q: Skipped?\nA: (skipped)",
  ]);
});

test("ask_question uses the questionnaire extension when every question fits it", async (t) => {
  const pi = (await machine(t)).rpc(...extension("neighbours"));
  await pi.command("/arrive");
  const ask = async (options) => (await pi.tool("ask_question", { questions: [{ question: "Which?", options }] })).text;
  assert.match(await ask(["a", "b"]), /^ask_user_question .*"label":"a"/);
  pi.willAnswer("Other");
  assert.equal(await ask(["a", "Other"]), "Q: Which?\nA: Other");
});

test("with no UI ask_question tells the model to go on", async (t) => {
  const { stdout } = await (await machine(t)).print(call("ask_question", { questions: [{ question: "Which?" }] }));
  assert.match(stdout, /Nobody can answer/);
});
