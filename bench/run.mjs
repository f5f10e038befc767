// Runs every suite, or the named ones: node bench/run.mjs [floods start ...]
// A suite that breaks fails the run. A missed goal is listed but does not, as timings depend on the machine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { createInterface } from "node:readline";
import { benchFile } from "./measure.mjs";

const known = readdirSync(benchFile("suites")).flatMap((file) => /^(.+)\.mjs$/.exec(file)?.[1] ?? []);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = wanted.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no suite "${unknown}". Choose from: ${known.join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version} on ${process.platform}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
const shortfalls = [];
for (const name of wanted) {
  console.log(`\n== ${name} ==`);
  const suite = spawn(process.execPath, [benchFile(`suites/${name}.mjs`)], { stdio: ["ignore", "pipe", "inherit"] });
  let title = "";
  createInterface({ input: suite.stdout }).on("line", (line) => {
    console.log(line);
    if (/^\S/.test(line)) title = line;
    if (line.startsWith("  MISSED")) shortfalls.push(`${line} (${name}: ${title})`);
  });
  const [code, signal] = await once(suite, "close");
  if (code === 0) continue;
  shortfalls.push(`  BROKEN  ${name} ended with ${code ?? signal}`);
  process.exitCode = 1;
}
console.log(shortfalls.length > 0 ? `\n== Shortfalls ==\n${shortfalls.join("\n")}` : "\nEvery goal was met.");
