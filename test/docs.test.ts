import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { ROOT, sandbox, subagent } from "./support/sandbox.js";

const files = [
  "README.md",
  "CONTRIBUTING.md",
  "examples/README.md",
  ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`),
];
const read = (file) => readFileSync(join(ROOT, file), "utf8");
const blocksIn = (file, language) =>
  [...read(file).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

test("the code in the docs and the examples compiles against the built package", async () => {
  const { cwd } = sandbox();
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules", "acp-subagents"));
  for (const name of ["@types", "zod", "ai", "@ai-sdk", "@temporalio"])
    symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  const blocks = files.flatMap((file) =>
    blocksIn(file, "ts").map((code, index) => [`${file.replace("/", "-")}-${index}.ts`, code]),
  );
  const examples = readdirSync(join(ROOT, "examples")).filter((name) => name.endsWith(".ts"));
  assert.ok(blocks.length > 10);
  for (const [name, code] of [...blocks, ...examples.map((name) => [name, read(`examples/${name}`)])]) {
    writeFileSync(join(cwd, name), code);
  }
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    target: "esnext",
    types: ["node"],
    skipLibCheck: true,
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  const { stdout, exitCode } = await execa(join(ROOT, "node_modules", ".bin", "tsc"), { cwd, reject: false });
  assert.deepEqual([stdout, exitCode], ["", 0]);
});

test("the commands in the docs use only flags that exist", async () => {
  const helps = new Map();
  const lines = files
    .flatMap((file) => blocksIn(file, "sh"))
    .join("\n")
    .replaceAll("\\\n", " ");
  for (const [, name, rest] of lines.replace(/"[^"\n]*"|'[^'\n]*'|#.*/g, "").matchAll(/\bsubagent (\w+)([^\n&|#]*)/g)) {
    if (!helps.has(name)) helps.set(name, (await subagent([name, "--help"])).stdout);
    assert.match(helps.get(name), new RegExp(`^Usage: subagent ${name}`));
    for (const flag of rest.match(/--[\w-]+/g) ?? []) assert.match(helps.get(name), new RegExp(`${flag}\\s`));
  }
  assert.ok(helps.size > 4);
});

test("every link in the docs leads somewhere, and the README lists every page", () => {
  const anchorsIn = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const file of files) {
    for (const [link, path, anchor] of read(file).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = path ? join(dirname(file), path) : file;
      assert.ok(existsSync(join(ROOT, target)) && (!anchor || anchorsIn(target).includes(anchor)), `${file}: ${link}`);
    }
    if (dirname(file) === "docs") assert.ok(read("README.md").includes(`docs/${basename(file)}`), file);
  }
});

test("every error code is documented", () => {
  const codes = [...read("src/acpclient/errors.ts").matchAll(/^ {2}\| "(\w+)"/gm)].map(([, code]) => code);
  const documented = [
    ...read("docs/api.md")
      .split("## Error codes")[1]
      .split("\n## ")[0]
      .matchAll(/^\| `(\w+)`/gm),
  ];
  assert.deepEqual(
    documented.map(([, code]) => code),
    codes,
  );
});
