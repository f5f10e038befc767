// acpx, a client that we did not write, through the bridge to the stand-in for agy.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { agyCommand } from "../dist/testing.js";
import { schemaFault } from "../test/bridge/client.js";
import { CLI, eventually, sandbox } from "../test/support/sandbox.js";
import { BIN } from "./support/real-agent.js";

function setUp(script) {
  const { cwd, env } = sandbox();
  const agy = agyCommand(script);
  const agent = `"${process.execPath}" "${CLI}" bridge`;
  const options = { cwd, env: { ...env, AGY_BIN: agy.binary }, input: "", reject: false, timeout: 120_000 };
  const acpx = (...args) => execa(process.execPath, [join(BIN, "acpx"), "--agent", agent, ...args], options);
  return { agy, cwd, acpx };
}

/** `--format json` prints the frames of both sides. Returns the bridge's updates, having checked all that it sent. */
function updatesIn(stdout) {
  // A line with the id `null` is acpx's own verdict.
  const frames = stdout
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ id }) => id !== null);
  const asked: any[] = [];
  for (const frame of frames) {
    if (frame.method && "id" in frame) asked.push(frame);
    const method =
      frame.method ??
      asked.splice(
        asked.findLastIndex(({ id }) => id === frame.id),
        1,
      )[0].method;
    assert.equal(schemaFault(frame, method), undefined);
  }
  return frames.flatMap((frame) => frame.params?.update ?? []);
}

for (const version of ["1.1.18", "1.3.3", "1.5.14"]) {
  test(`acpx denies an edit, then approves it, on agy ${version}`, async () => {
    const { agy, cwd, acpx } = setUp({ version, steps: [{ edit: "a.txt", from: "old", to: "new" }, "Done."] });
    const file = join(cwd, "a.txt");
    writeFileSync(file, "the old text\n");

    const denied = await acpx("--deny-all", "--format", "json", "exec", "Edit it");
    assert.equal(updatesIn(denied.stdout).findLast(({ status }) => status).status, "failed");
    assert.match(denied.stdout, /"stopReason":"end_turn"/);
    assert.equal(readFileSync(file, "utf8"), "the old text\n");

    const approved = await acpx("--approve-all", "--format", "json", "exec", "Edit it");
    assert.equal(approved.exitCode, 0, approved.stderr);
    assert.deepEqual(updatesIn(approved.stdout).find(({ status }) => status === "completed").content, [
      { type: "diff", path: file, oldText: "the old text\n", newText: "the new text\n" },
    ]);
    assert.equal(readFileSync(file, "utf8"), "the new text\n");
    await eventually(() => agy.running().length === 0);
  });
}

test("acpx chooses a model, and keeps a conversation across starts of the bridge", async (t) => {
  const { agy, acpx } = setUp({ steps: [{ echo: "model" }, " after ", { echo: "history" }] });
  t.after(() => acpx("sessions", "close"));
  const prompt = (text) => acpx("--ttl", "1", "--model", "gemini-3.1-pro-low", "--format", "quiet", "prompt", text);
  assert.equal((await acpx("sessions", "new")).exitCode, 0);
  assert.equal((await prompt("one")).stdout.trim(), "gemini-3.1-pro-low after");
  // acpx's background process outlives the bridge for a moment, and must not be handed a prompt as it ends.
  await eventually(async () => JSON.parse((await acpx("--format", "json", "status")).stdout).status === "idle");
  await eventually(() => agy.running().length === 0);
  const { stdout, stderr } = await prompt("two");
  assert.equal(stdout.trim(), "gemini-3.1-pro-low after one", stderr);
});
