import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { holdsSecret, withoutSecrets } from "../../src/acpclient/outlet/secrets.js";
import { plainCommands } from "../../src/acpclient/permissions/command-line.js";
import { Policy } from "../../src/acpclient/permissions/policy.js";
import { sandbox } from "../support/sandbox.js";

const { cwd, home } = sandbox();
mkdirSync(join(cwd, "src"));
for (const file of [join(cwd, ".env"), join(cwd, "src", "a.js"), join(home, "key")]) writeFileSync(file, "");
symlinkSync(home, join(cwd, "link"));

function judges(allow, granted: string[], denied: string[]) {
  const policy = new Policy(allow, cwd, []);
  const isGranted = (command) => policy.objection({ kind: "execute", paths: [], command }) === undefined;
  assert.deepEqual([granted.filter((line) => !isGranted(line)), denied.filter(isGranted)], [[], []]);
}

test("a line is granted if each of its commands is", () => {
  judges(
    { commands: ["git diff *", "npm test", "tail *", "make > log"] },
    [
      ...["git diff", "git diff HEAD~1", "git diff HEAD^", "git diff --format=%h", "git diff 'a b' -- src/*.js"],
      ...[
        "npm test 2>&1 | tail -20",
        "npm  test && git diff",
        "cd src && npm test",
        "npm test >/dev/null",
        "make > log",
      ],
    ],
    [
      ...["git diff --output=src/a.js", "git diff '--out'put x", "git diff --ext-diff", "git diffx", "npm test -- x"],
      ...["npm test | sh", "npm test; rm a", "npm test > a", "npm test &", "git diff $(id)", "git diff $HOME"],
      ...["git diff ~/key", "git diff {a,b}", "A=1 npm test", "cd .. && npm test", "cd link; npm test", "git diff 'a"],
    ],
  );
});

test("`review` grants commands that only look, and only at the project", () => {
  judges(
    { review: true },
    [
      ...["git diff HEAD~1 -- src", "git --no-pager log -5 --format=%h", "git show HEAD^:src/a.js", "git status -sb"],
      ...["rg -n 'a|b' src | head -20", "sed -n 1,80p src/a.js", "ls src/*.js", "cd src && git blame a.js"],
    ],
    [
      ...["git commit", "git -c core.pager=sh log", "git log --output=a", "git grep -Osh x", "git diff --no-index a b"],
      ...["rg --pre sh x", "rg -uu KEY", "grep -R x .", "find . -delete", "sort -o a b", "uniq a b", "sed -i s/a/b/ a"],
      ...["cat .env", "cat .e*", "cat link/key", "cat ../home/key", "git -C .. log", "rg x /", "env"],
    ],
  );
});

test("the words of a plain line are those that bash passes", async () => {
  const piece = fc.constantFrom(..." ' \" \\ a ~ ^ % = $ # ! { } , é -x".split(" ").slice(1), " ", "\t", "\\\n");
  const lines = (await fc.sample(fc.array(piece, { minLength: 1, maxLength: 7 }), { seed: 12, numRuns: 4000 }))
    .map((pieces) => `show ${pieces.join("")}`)
    .filter((line) => plainCommands(line, "linux")?.length === 1);
  assert.ok(lines.length > 500);
  const script = 'show() { printf "%s\\1" show "$@"; }; for line; do (eval "$line"); printf "\\2"; done';
  const passed = execFileSync("bash", ["-c", script, "-", ...lines], { cwd, encoding: "utf8" }).split("\x02");
  const differing = lines.filter(
    (line, index) => `${plainCommands(line, "linux")?.[0].words.join("\x01")}\x01` !== passed[index],
  );
  assert.deepEqual(differing, []);
});

test("a line of any depth or length is denied without a throw", () => {
  const huge = ["(".repeat(50_000), "$(".repeat(30_000), `true ${"a ".repeat(60_000)}`];
  judges({ commands: ["true *"] }, [], huge);
});

test("a credential leaves a file of settings in any of its forms, and the other lines stay", async () => {
  const forms = [
    (key) => `//host.test/:_authToken=${key}`,
    (key) => `export GITHUB_TOKEN="${key}"`,
    (key) => `  npmAuthToken: '${key}'`,
    (key) => `index-url = https://user:${key}@host.test/simple`,
    (key) => `<password>${key}</password>`,
  ];
  const others = [
    "registry=https://host.test/",
    'export PATH="$HOME/bin:$PATH"',
    "\tname = A Name",
    "export A_TOKEN=$B",
  ];
  const key = fc.stringMatching(/^[A-Za-z]{4}\d{4}[A-Za-z\d_-]{0,30}$/);
  const check = fc.property(fc.constantFrom(...forms), key, fc.constantFrom("\n", "\r\n"), (form, secret, end) => {
    const cleaned = withoutSecrets([...others, form(secret), ""].join(end));
    assert.deepEqual([cleaned.includes(secret), cleaned.split(end).slice(0, -2)], [false, others]);
    assert.ok(holdsSecret("ANY_SERVICE_TOKEN", secret));
  });
  await fc.assert(check, { seed: 12, numRuns: 300 });
});
