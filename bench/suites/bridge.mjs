// What the bridge adds to agy's print mode. Both contenders play the same script on the stand-in for agy.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { agyCli, openSession } from "../../dist/index.js";
import { agyCommand } from "../../dist/testing.js";
import { addsAtMost, compare, median, scaling, scratchFolder } from "../measure.mjs";

const cwd = scratchFolder();
const env = { HOME: scratchFolder() };
const DIRECT = "agy read directly";

// Each times one turn of an agy that is already running, and counts its chunks and finished tool calls.
async function throughBridge(steps, onText) {
  const { binary } = agyCommand({ turns: ["warm", steps] });
  const session = await openSession(agyCli({ binary }), { cwd, env, allow: "all" });
  await session.run({ prompt: "warm" });
  const start = performance.now();
  const turn = session.start({ prompt: "go" });
  let count = 0;
  for await (const event of turn.events) {
    if (event.type === "message") onText?.(event.text);
    if (event.type === "message" || event.status === "completed") count++;
  }
  const { error } = await turn.wait();
  const ms = performance.now() - start;
  await session.close();
  assert.ifError(error);
  return { ms, count };
}

async function direct(steps, onText) {
  const { binary } = agyCommand({ turns: ["warm", steps] });
  const args = ["--input-format", "stream-json", "--output-format", "stream-json", "--dangerously-skip-permissions"];
  const child = spawn(binary, args, { cwd, env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "inherit"] });
  const send = () => child.stdin.write('{"event":"user","message":{"content":"go"}}\n');
  let [start, ms, count] = [0, 0, 0];
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { step_update: step, result } = JSON.parse(line);
    if (start && step?.text_delta) onText?.(step.text_delta);
    if (start && (step?.text_delta || (step?.step_type === "tool" && step.state === "DONE"))) count++;
    if (result && start) {
      ms = performance.now() - start;
      child.stdin.end();
    } else if (result) {
      start = performance.now();
      send();
    }
  });
  send();
  await once(child, "close");
  return { ms, count };
}

const both = (work) => ({ "bridge and client": () => work(throughBridge), [DIRECT]: () => work(direct) });

async function timeOf(way, times, steps, eventsEach = 1) {
  const { ms, count } = await way({ repeat: times, steps });
  assert.equal(count, times * eventsEach);
  return { ms };
}

async function chunkDelay(way) {
  const delays = [];
  const onText = (stamp) => delays.push(Number(process.hrtime.bigint() - BigInt(stamp)) / 1e6);
  await way({ repeat: 100, steps: [{ sleep: 5 }, { clock: true }] }, onText);
  assert.equal(delays.length, 100);
  return { ms: median(delays), p95: delays.sort((a, b) => a - b)[94] };
}
await compare("From agy writing a text chunk to the caller holding it", both(chunkDelay), {
  goals: [addsAtMost(5, DIRECT)],
  runs: 3,
  warmups: 0,
});

const CALLS = 20;
const WRITE = { write: "file.txt", content: "line\n".repeat(400) };
const perCall = async (way) => ({ ms: (await timeOf(way, CALLS, WRITE)).ms / CALLS });
await compare("One edit, with its hook, approval and diff", both(perCall), {
  goals: [addsAtMost(100, DIRECT)],
  runs: 3,
  warmups: 0,
});

// Ready-made lines, a thousand to a write, so that the stand-in is not what is measured.
const step_update = { step_index: 3, state: "ACTIVE", step_type: "agent_response", text_delta: "x".repeat(40) };
const BLOCK = { stdout: `${JSON.stringify({ event: "step_update", step_update })}\n`.repeat(1000) };
const flood = (way, chunks) => timeOf(way, chunks / 1000, BLOCK, 1000);
await compare(
  "Text flood: 200,000 chunks of 40 characters",
  both((way) => flood(way, 200_000)),
  { runs: 3, warmups: 0 },
);
await scaling("Text flood through the bridge", 100_000, (size) => flood(throughBridge, size), { warmups: 0 });
await scaling("Tool flood through the bridge", CALLS, (size) => timeOf(throughBridge, size, WRITE), {
  runs: 1,
  warmups: 0,
});
