// What the suites are built on. Contenders take turns, so that a busy machine slows them alike: only ratios count.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The absolute path of a file, given relative to bench/. */
export const benchFile = (path) => fileURLToPath(new URL(path, import.meta.url));

export const CLI = benchFile("../dist/cli.js");
export const FLOOD_AGENT = [process.execPath, benchFile("flood-agent.mjs")];

const scratchFolders = [];
process.on("exit", () => {
  for (const folder of scratchFolders) rmSync(folder, { recursive: true, force: true });
});

/** A new folder that is removed when this process exits. */
export function scratchFolder() {
  scratchFolders.push(realpathSync(mkdtempSync(join(tmpdir(), "bench-"))));
  return scratchFolders.at(-1);
}

/** Runs a command to its end and resolves with its stdout. Throws unless it exits with `exitCode`. */
export async function execute([program, ...args], { input = "", exitCode = 0, ...options } = {}) {
  const child = spawn(program, args, options);
  const [stdout, stderr] = [[], []];
  child.stdout.on("data", (data) => stdout.push(data));
  child.stderr.on("data", (data) => stderr.push(data));
  child.stdin.on("error", () => {}).end(input);
  const [code, signal] = await once(child, "close");
  if (![exitCode].flat().includes(code)) {
    throw new Error(`${[program, ...args].join(" ")} ended with ${code ?? signal}:\n${Buffer.concat(stderr)}`);
  }
  return Buffer.concat(stdout).toString();
}

/** Runs a script in a Node of its own, as a peak of memory needs, and resolves with the JSON that it prints. */
export async function reportOf(script, args = [], options = {}) {
  return JSON.parse(await execute([process.execPath, script, ...args], options));
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Runs each contender `runs` times, interleaved, and resolves with the medians: `{ [name]: { ms, ... } }`.
 * A contender is a function. It is timed whole, unless it returns its own figures as `{ ms, ...others }`.
 * It should throw if its work came out wrong. BENCH_RUNS overrides `runs`.
 */
export async function measure(contenders, { runs = 5, warmups = 1 } = {}) {
  const entries = Object.entries(contenders);
  const samples = new Map(entries.map(([name]) => [name, []]));
  for (let round = -warmups; round < Number(process.env.BENCH_RUNS ?? runs); round++) {
    // Going back and forth keeps one contender from always paying for what another left behind.
    for (const [name, work] of round % 2 ? entries.toReversed() : entries) {
      const start = performance.now();
      const own = await work();
      const ms = performance.now() - start;
      if (round >= 0) samples.get(name).push(typeof own?.ms === "number" ? own : { ms });
    }
  }
  const medians = (list) => Object.keys(list[0]).map((key) => [key, median(list.map((sample) => sample[key]))]);
  return Object.fromEntries([...samples].map(([name, list]) => [name, Object.fromEntries(medians(list))]));
}

/** Measures the contenders and prints them beside the first, which is ours and which the `goals` are about. */
export async function compare(title, contenders, { goals = [], ...options } = {}) {
  const results = await measure(contenders, options);
  const [ours] = Object.values(results);
  const keys = [...new Set(Object.values(results).flatMap(Object.keys))];
  const rows = Object.entries(results).map(([name, figures]) => [
    name,
    ...keys.map((key) => format(figures[key])),
    `${(figures.ms / ours.ms).toFixed(2)}x`,
  ]);
  printTable(title, [["", ...keys, "time / first"], ...rows]);
  for (const goal of goals) printGoal(...goal(ours, results));
  return results;
}

/** Times `work(size)` and `work(10 * size)`. Growth is linear if that takes at most 15 times as long. */
export function scaling(title, size, work, options = {}) {
  const [large, small] = [10 * size, size].map((one) => `size ${one.toLocaleString("en")}`);
  const contenders = { [large]: () => work(10 * size), [small]: () => work(size) };
  return compare(title, contenders, { runs: 3, goals: [withinTimes(15, small)], ...options });
}

// Goals. Each yields whether it is met, what was wanted and what was measured.

export const timesAsFast = (factor, peer) => (ours, all) => {
  const ratio = all[peer].ms / ours.ms;
  return [ratio >= factor, `at least ${factor} times as fast as ${peer}`, `${ratio.toFixed(2)} times`];
};

export const withinTimes =
  (factor, peer, key = "ms") =>
  (ours, all) => {
    const ratio = ours[key] / all[peer][key];
    return [ratio <= factor, `${key} at most ${factor} times that of ${peer}`, `${ratio.toFixed(2)} times`];
  };

export const addsAtMost = (ms, peer) => (ours, all) => {
  const added = ours.ms - all[peer].ms;
  return [added <= ms, `at most ${ms} ms over ${peer}`, `${format(added)} ms`];
};

export const atMost =
  (limit, key = "ms") =>
  (ours) => [ours[key] <= limit, `${key} at most ${limit}`, format(ours[key])];

/** run.mjs gathers the lines that this marks as missed. */
export function printGoal(met, wanted, measured) {
  console.log(`  ${met ? "met   " : "MISSED"}  ${wanted}: ${measured}`);
}

/** The first row is the heading. */
export function printTable(title, rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => String(row[column]).length)));
  const pad = (cell, column) => String(cell)[column ? "padStart" : "padEnd"](widths[column]);
  console.log(`\n${title}\n${rows.map((row) => `  ${row.map(pad).join("   ")}`).join("\n")}`);
}

function format(value) {
  return value?.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 }) ?? "";
}
