import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { test } from "node:test";
import { ROOT } from "./support/sandbox.js";

const sources = new Map(
  readdirSync(join(ROOT, "src"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => [file.replaceAll("\\", "/"), readFileSync(join(ROOT, "src", file), "utf8")]),
);

/** What each part of src/ may import besides itself. docs/architecture.md explains the layers. */
const MAY_IMPORT = {
  acpclient: [],
  request: ["acpclient"],
  adapters: ["acpclient"],
  bridge: ["acpclient", "adapters"],
  testing: ["acpclient"],
  worktree: ["acpclient", "request", "adapters"],
  tools: ["acpclient"],
  "task.ts": ["acpclient", "worktree", "tools"],
  pool: ["acpclient", "request", "adapters", "worktree", "task.ts"],
  install: ["acpclient", "adapters"],
  "report.ts": ["acpclient"],
  "log.ts": [],
  "run.ts": ["acpclient", "request", "adapters", "task.ts"],
  "session.ts": ["acpclient", "request", "adapters", "worktree", "tools"],
  live: ["acpclient", "request", "adapters", "run.ts"],
  "index.ts": ["acpclient", "adapters", "worktree", "pool", "install", "live", "report.ts", "run.ts", "session.ts"],
  ceiling: ["index.ts"],
  mcp: ["index.ts", "ceiling", "log.ts"],
  temporal: ["index.ts", "ceiling", "acpclient", "request", "worktree", "pool", "log.ts"],
  pi: ["index.ts"],
  cli: ["index.ts", "ceiling", "mcp", "temporal", "bridge"],
};
/** Small helpers with no part in running an agent, which any layer may use. */
const PLUMBING =
  /^(acpclient\/(errors|fingerprint|identity|limits|paths|private-file|result|text|waiting|wire\/(values|lines))|request\/check-fields)\.ts$/;

const partOf = (file) => file.split("/")[0];
const importsOf = (file) =>
  [...sources.get(file).matchAll(/(?:from |import\(|import )"(\.[^"]+)\.js"/g)].map(
    ([, path]) => `${posix.join(posix.dirname(file), path)}.ts`,
  );

test("imports run one way", () => {
  const edges = [...sources.keys()].flatMap((file) => importsOf(file).map((target) => [file, target]));
  assert.ok(edges.length > sources.size);
  const isAllowed = ([file, target]) =>
    [partOf(file), ...MAY_IMPORT[partOf(file)]].includes(partOf(target)) || PLUMBING.test(target);
  assert.deepEqual(
    edges.filter((edge) => !isAllowed(edge)),
    [],
  );
});

const filesWith = (pattern, parts) =>
  [...sources].filter(([file, text]) => parts.includes(partOf(file)) && pattern.test(text)).map(([file]) => file);

test("the client names no vendor", () => {
  const vendor =
    /\b(agy|antigravity|anthropic(?!-ai\/sandbox-runtime)|claude|codex|copilot|cursor|gemini|google|openai)/i;
  assert.deepEqual(filesWith(vendor, ["acpclient"]), []);
});

test("the client and what is built on it name no flag of the command", () => {
  assert.deepEqual(filesWith(/\(--[a-z]|`subagent \w+/, ["acpclient", "request", "pool", "worktree"]), []);
});

test("only the outlet redacts", () => {
  const outside = filesWith(/redactor/i, Object.keys(MAY_IMPORT)).filter(
    (file) => !file.startsWith("acpclient/outlet/"),
  );
  assert.deepEqual(outside, []);
});

test("the built library holds none of its dependencies, and every file of code has a source map", () => {
  const built = readdirSync(join(ROOT, "dist"), { recursive: true, encoding: "utf8" });
  const inlined = built
    .filter((file) => file.endsWith(".js.map") && !file.startsWith("cli"))
    .flatMap((file) => JSON.parse(readFileSync(join(ROOT, "dist", file), "utf8")).sources)
    .filter((source) => source.includes("node_modules"));
  assert.deepEqual(inlined, []);
  const hasCode = (file) => file.endsWith(".js") && /\bfunction\b/.test(readFileSync(join(ROOT, "dist", file), "utf8"));
  assert.deepEqual(
    built.filter((file) => hasCode(file) && !built.includes(`${file}.map`)),
    [],
  );
});
