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
  adapters: ["acpclient"],
  bridge: ["acpclient", "adapters"],
  testing: ["acpclient"],
  worktree: ["acpclient"],
  "report.ts": ["acpclient"],
  pool: ["acpclient", "adapters", "worktree"],
  install: ["acpclient", "adapters"],
  "run.ts": ["acpclient", "adapters", "pool"],
  "index.ts": ["acpclient", "adapters", "pool", "install", "report.ts", "run.ts"],
  mcp: ["index.ts"],
  pi: ["index.ts"],
  cli: ["index.ts", "mcp", "bridge"],
};
/** Small helpers with no part in running an agent, which any layer may use. */
const PLUMBING = /^acpclient\/(check-fields|errors|identity|limits|result|text|waiting|wire\/(values|lines))\.ts$/;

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

test("the client names no vendor", () => {
  const vendor = /\b(agy|antigravity|anthropic|claude|codex|copilot|cursor|gemini|google|openai)/i;
  const naming = [...sources].filter(([file, text]) => partOf(file) === "acpclient" && vendor.test(text));
  assert.deepEqual(
    naming.map(([file]) => file),
    [],
  );
});
