import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../support/sandbox.js";

const { extensions } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).pi;

/** The source of a module and of all that loads with it. */
function eagerSource(file) {
  const source = readFileSync(file, "utf8");
  const imports = [...source.matchAll(/^(?:import|\} from)[^"(\n]*"([^"]+)";$/gm)].map(([, name]) => name);
  const others = imports.filter((name) => !name.startsWith("node:"));
  assert.deepEqual(
    others.filter((name) => !name.startsWith(".")),
    [],
    `${file} loads a package`,
  );
  return [source, ...others.map((name) => eagerSource(join(dirname(file), name)))].join("\n");
}

for (const entry of extensions) {
  test(`${entry} loads neither pi nor the library, and registers no name while pi is loading`, async () => {
    const source = eagerSource(join(ROOT, entry));
    assert.match(source, /function afterLoading/);
    assert.doesNotMatch(source, /function supervise/);
    const events: string[] = [];
    (await import(join(ROOT, entry))).default({ on: (name) => events.push(name) });
    assert.ok(events.includes("session_start"));
  });
}
