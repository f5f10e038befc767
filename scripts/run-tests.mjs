// Runs every *.test.ts under the given folders or files, against the built package.
import { spawnSync } from "node:child_process";
import { globSync, statSync } from "node:fs";
import { join } from "node:path";

const testsIn = (path) =>
  statSync(path).isDirectory()
    ? globSync(join(path, "**/*.test.ts"), { exclude: ["**/node_modules"] }).sort()
    : [path].filter((file) => file.endsWith(".test.ts"));

const args = process.argv.slice(2);
const flags = args.filter((arg) => arg.startsWith("--"));
const files = args.filter((arg) => !arg.startsWith("--")).flatMap(testsIn);
if (files.length === 0) throw new Error(`No tests found in: ${args.join(" ")}`);

const runner = ["--import", "tsx", "--test", "--test-reporter=spec", "--test-timeout=600000", ...flags, ...files];
process.exitCode = spawnSync(process.execPath, runner, { stdio: "inherit" }).status ?? 1;
