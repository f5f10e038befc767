import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { choose, openBridge } from "./client.js";

describe("tool calls through the bridge", { concurrency: 2 }, () => {
  for (const version of ["1.1.18", "1.3.3", "1.5.14"]) {
    it(`${version}: an approved call runs and is told in full, and a denied one does not run`, async (t) => {
      const { bridge, session } = await openBridge(t, {
        version,
        steps: [
          { read: "a.txt" },
          { edit: "a.txt", from: "two", to: "2" },
          { write: "new.txt", content: "fresh" },
          { run: "echo out; exit 7" },
          { write: "denied.txt", content: "no" },
          { edit: "a.txt", from: "absent", to: "" },
          "Done.",
        ],
      });
      const [a, created] = [join(bridge.cwd, "a.txt"), join(bridge.cwd, "new.txt")];
      writeFileSync(a, "one\r\ntwo\r\n");
      bridge.onPermission = ({ title }) => choose(title.includes("denied") ? "deny" : "allow");
      const turn = await session.prompt();
      const [read, edit, write, run, denied, failed] = turn.tools;

      assert.deepEqual([turn.stopReason, turn.text], ["end_turn", "Done."]);
      assert.deepEqual(
        bridge.asked.map(({ kind }) => kind),
        ["edit", "edit", "execute", "edit", "edit"],
      );
      assert.deepEqual(bridge.asked[0].content, [{ type: "diff", path: a, oldText: "two", newText: "2" }]);
      assert.deepEqual([read.kind, read.output, read.locations], ["read", "one\r\ntwo\r\n", [{ path: a }]]);
      assert.deepEqual(edit.diff, { type: "diff", path: a, oldText: "one\r\ntwo\r\n", newText: "one\r\n2\r\n" });
      assert.deepEqual(write.diff, { type: "diff", path: created, oldText: null, newText: "fresh" });
      assert.equal(write.rawInput.Content ?? write.rawInput.CodeContent, "fresh");
      assert.deepEqual([run.title, run.output, run.rawOutput], ["echo out; exit 7", "out\r\n", { exitCode: 7 }]);
      assert.equal(run.rawInput.Cwd, bridge.cwd);
      assert.deepEqual([denied.status, existsSync(join(bridge.cwd, "denied.txt"))], ["failed", false]);
      assert.deepEqual(
        [failed.status, failed.output, failed.diff],
        ["failed", "target content not found in file", undefined],
      );
    });
  }

  it("reads the earlier text after the approval, and knows appends and chunks", async (t) => {
    const ReplacementChunks = [
      { TargetContent: "mine", ReplacementContent: "ours" },
      { TargetContent: "+", ReplacementContent: "-" },
    ];
    const { bridge, session } = await openBridge(t, {
      steps: [
        { call: "write_file", args: { Path: "a.txt", Content: "+", Append: true } },
        { call: "multi_replace_file_content", args: { TargetFile: "a.txt", ReplacementChunks } },
        "ok",
      ],
    });
    writeFileSync(join(bridge.cwd, "a.txt"), "first");
    bridge.onPermission = () => {
      if (bridge.asked.length === 1) writeFileSync(join(bridge.cwd, "a.txt"), "mine");
      return choose("allow");
    };
    const { tools } = await session.prompt();
    assert.equal(bridge.asked[0].content[0].newText, "first+");
    assert.equal(bridge.asked[1].content.length, 2);
    assert.deepEqual(
      tools.map(({ diff }) => [diff.oldText, diff.newText]),
      [
        ["mine", "mine+"],
        ["mine+", "ours-"],
      ],
    );
  });

  for (const quirk of ["late-output", "hook-before-stream", "no-active-step", "late-transcript"] as const) {
    it(`keeps a fast command's output and exit code, in order, with ${quirk}`, async (t) => {
      const { session } = await openBridge(t, {
        quirks: [quirk],
        steps: ["Look.", { run: "echo fast; exit 3" }, "Done."],
      });
      const { tools, kinds } = await session.prompt();
      assert.deepEqual(
        tools.map(({ status, output, rawOutput }) => [status, output, rawOutput]),
        [["completed", "fast\r\n", { exitCode: 3 }]],
      );
      assert.deepEqual(
        kinds.filter((kind) => kind !== "tool_call_update"),
        ["agent_message_chunk", "tool_call", "agent_message_chunk"],
      );
    });
  }

  it("takes output that the stream cuts from the transcript", async (t) => {
    const { session } = await openBridge(t, { steps: [{ run: "seq 5000" }, "ok"] });
    const { tools } = await session.prompt();
    assert.equal(tools[0].output, Array.from({ length: 5000 }, (_, index) => `${index + 1}\n`).join(""));
  });

  it("carries no offset from one transcript file to the other", async (t) => {
    const think = (word) => ({ think: `${word} ` });
    // The short file is the longer one here: it encodes every argument twice.
    const first = { run: `exit 1 # ${'"'.repeat(2000)}` };
    const { session } = await openBridge(t, {
      quirks: ["short-transcript-first"],
      steps: [think("one"), first, think("two"), { run: "exit 2" }, think("three"), "ok"],
    });
    const { thought, tools } = await session.prompt();
    assert.deepEqual([thought, tools.map(({ rawOutput }) => rawOutput.exitCode)], ["one two three ", [1, 2]]);
  });

  it("finishes a turn whose transcript is missing or ruined", async (t) => {
    const logs = "$HOME/.gemini/antigravity-cli/brain/$ANTIGRAVITY_CONVERSATION_ID/.system_generated/logs";
    const ruin = `mkdir -p ${logs}/transcript_full.jsonl; printf '{"step_index":\\0\\n[]\\nnull\\n{' > ${logs}/transcript.jsonl`;
    const { session } = await openBridge(t, { quirks: ["no-transcript"], steps: [{ run: `${ruin}; echo hi` }, "ok"] });
    const turn = await session.prompt();
    assert.deepEqual([turn.stopReason, turn.text, turn.tools[0].output], ["end_turn", "ok", "hi\r\n"]);
  });

  it("puts a subagent's calls to the client too", async (t) => {
    const { bridge, session } = await openBridge(t, {
      steps: [
        { subagent: [{ write: "yes.txt", content: "y" }, { write: "no.txt" }, { run: "echo sub" }, "private"] },
        "ok",
      ],
    });
    bridge.onPermission = ({ title }) => choose(title.includes("no.txt") ? "deny" : "allow");
    const { tools, text } = await session.prompt();
    assert.deepEqual(
      tools.map(({ kind, status }) => `${kind} ${status}`),
      ["other completed", "edit completed", "edit failed", "execute completed"],
    );
    assert.deepEqual([text, tools[1].diff.newText, tools[3].output], ["ok", "y", "sub\n"]);
    assert.equal(readFileSync(join(bridge.cwd, "yes.txt"), "utf8"), "y");
    assert.ok(!existsSync(join(bridge.cwd, "no.txt")));
  });
});
