// Thousands of runs with random faults, cancels and kills, then one very long turn. Exits with 1 on any miss.
//   node --expose-gc bench/soak.mjs [--runs 2000] [--concurrency 32] [--seed 1] [--stream-mb 1024]
// The seed fixes what each run does; when a cancel or a kill lands also depends on the machine.
import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { scriptedAgent } from "../dist/testing.js";
import { benchFile, execute, printGoal, printTable, reportOf, scratchFolder } from "./measure.mjs";
import { OUTCOMES } from "./soak/outcomes.mjs";
import { ENTRIES, faultTrial, hostKillTrial, READERS } from "./soak/trial.mjs";

const DEFAULTS = { runs: "2000", concurrency: "32", seed: "1", "stream-mb": "1024" };
const options = Object.fromEntries(
  Object.entries(DEFAULTS).map(([name, value]) => [name, { type: "string", default: value }]),
);
const numbers = Object.entries(parseArgs({ options }).values).map(([name, value]) => {
  if (!/^[1-9]\d*$/.test(value)) throw new Error(`--${name} takes a whole number above 0, not "${value}".`);
  return [name, Number(value)];
});
const { runs, concurrency, seed, "stream-mb": streamMb } = Object.fromEntries(numbers);

if (!globalThis.gc) throw new Error("Run it with `node --expose-gc`, as `make soak` does.");

const HANG_MS = 120_000;
const HANG = { ended: "hang", misses: [["hangs", `no result in ${HANG_MS / 1000} s`]] };
const ROUNDS = 5;
const HEAP_GROWTH_MB = 2;
const MB = 2 ** 20;
const UPSETS = Object.entries({ none: 27, cancel: 13, kill: 9, host: 1 }).flatMap(([name, share]) =>
  Array(share).fill(name),
);
const KINDS = [
  "hangs",
  "wrong statuses",
  "grants past the policy",
  "secrets shown",
  "processes left",
  "temp folders left",
];

const missed = Object.fromEntries(KINDS.map((kind) => [kind, 0]));
const endings = {};
let typicalMs = 1000;

function planOf(index) {
  const dice = createHash("sha256").update(`${seed}:${index}`).digest();
  const pick = (list, die) => list[dice.readUInt32BE(4 * die) % list.length];
  const [fault, entry, reader] = [OUTCOMES, ENTRIES, READERS].map((table, die) => pick(Object.keys(table), die));
  return { fault, entry, reader, upset: pick(UPSETS, 3), moment: dice[16] / 255 };
}

function note(kind, where, detail) {
  missed[kind]++;
  console.log(`  ${kind}: ${where}: ${detail}`);
}

async function trial(index) {
  const plan = planOf(index);
  const folder = join(work, String(index));
  const start = performance.now();
  let alarm;
  const { ended, misses } = await Promise.race([
    plan.upset === "host" ? hostKillTrial(folder) : faultTrial(plan, folder, plan.moment * typicalMs),
    new Promise((resolve) => {
      alarm = setTimeout(resolve, HANG_MS, HANG);
    }),
  ]);
  clearTimeout(alarm);
  if (ended === "success") typicalMs += (performance.now() - start - typicalMs) / 20;
  endings[ended] = (endings[ended] ?? 0) + 1;
  for (const [kind, detail] of misses) note(kind, `run ${index} ${JSON.stringify(plan)}`, detail);
}

async function atRest() {
  await sleep(200);
  globalThis.gc();
  return { heapMb: process.memoryUsage().heapUsed / MB, descriptors: readdirSync("/dev/fd").length };
}

async function ownChildren() {
  const rows = await execute(["ps", "-A", "-o", "ppid=,args="]);
  return rows.split("\n").filter((row) => Number.parseInt(row, 10) === process.pid && !row.includes("ppid=,args="));
}

// First, while this process is small: a child's peak memory starts from its parent's.
console.log(`Streaming ${streamMb} MB to a slow reader`);
const stream = await reportOf(benchFile("soak/slow-reader.mjs"), [String(streamMb * MB)]);

// The kit's own folder is made before TMPDIR moves, so that all which is found there later is a run's.
const work = scratchFolder();
scriptedAgent();
process.env.TMPDIR = scratchFolder();

console.log(`${runs} runs, ${concurrency} at a time, seed ${seed}`);
const rests = [];
let next = 0;
for (let round = 1; round <= ROUNDS; round++) {
  const end = Math.ceil((runs * round) / ROUNDS);
  const worker = async () => {
    while (next < end) await trial(next++);
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
  const rest = await atRest();
  rests.push(rest);
  console.log(`  after ${end}: heap ${rest.heapMb.toFixed(1)} MB, ${rest.descriptors} descriptors`);
}
for (const row of await ownChildren()) note("processes left", "at the end", row);
for (const name of readdirSync(process.env.TMPDIR)) note("temp folders left", "at the end", name);

// The first round loads and compiles the code, and so is what the last is held against.
const grown = (key) => rests.at(-1)[key] - rests[0][key];
const goals = [
  ...KINDS.map((kind) => [missed[kind] === 0, `0 ${kind}`, missed[kind]]),
  [grown("descriptors") <= 0, "0 descriptors left", grown("descriptors")],
  [
    grown("heapMb") <= HEAP_GROWTH_MB,
    `the heap grows by at most ${HEAP_GROWTH_MB} MB`,
    `${grown("heapMb").toFixed(1)} MB`,
  ],
  [
    stream.status === "success" && stream.bytes >= streamMb * MB,
    "the slow reader gets everything",
    `${stream.status}, ${Math.round(stream.bytes / MB)} MB`,
  ],
  [stream.peakMb < 200, "the slow reader stays under 200 MB", `${Math.round(stream.peakMb)} MB`],
];
printTable("How the runs ended", [["", "runs"], ...Object.entries(endings).sort(([, a], [, b]) => b - a)]);
console.log();
for (const goal of goals) printGoal(...goal);
// A run that hangs would keep this process alive.
process.exit(goals.every(([met]) => met) ? 0 : 1);
