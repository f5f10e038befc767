import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { describe, test } from "node:test";
import { faults } from "acp-subagents/testing";
import * as fc from "fast-check";
import { Policy } from "../../src/acpclient/permissions/policy.js";
import { sandbox } from "../support/sandbox.js";
import { play } from "../support/turns.js";

/** A project with a way out by link, a link that leads nowhere yet, and links to protected places. */
function project() {
  const { root, cwd } = sandbox();
  for (const folder of ["outside/deep", "project/src", "project/.git/hooks", "project/config"]) {
    mkdirSync(join(root, folder), { recursive: true });
  }
  for (const file of ["outside/secret.txt", "project/src/a.txt"]) writeFileSync(join(root, file), "text");
  symlinkSync("../outside/deep", join(cwd, "out"));
  symlinkSync("../outside/new.txt", join(cwd, "dangling"));
  symlinkSync(".git/hooks", join(cwd, "hooks"));
  symlinkSync("config", join(cwd, ".claude"));
  symlinkSync("src", join(cwd, "in"));
  return { root, cwd };
}

async function grantsOf(steps, request) {
  const { events } = await play([...steps, "ok"], request);
  return events.filter(({ type }) => type === "permission").map(({ granted }) => granted);
}

describe("levels and rules", { concurrency: 2 }, () => {
  const steps = [
    { read: "src/a.txt", ask: true },
    { read: "../outside/secret.txt", ask: true },
    { write: "src/b.txt" },
    { write: "../outside/b.txt" },
    { run: "echo hi" },
    { fetch: "http://127.0.0.1:9/" },
    { mcp: "db/query" },
    { tool: "Mystery" },
  ];
  for (const [allow, expected] of [
    [undefined, "10000000"],
    ["edit", "10100000"],
    ["all", "11111111"],
    [{ readFolders: ["../outside"] }, "11000000"],
    [{ editFolders: ["../outside"] }, "11010000"],
    [{ level: "edit", commands: ["echo hi"] }, "10101000"],
    [{ commands: ["echo *"], fetch: true }, "10001100"],
    [{ mcpTools: ["db/*"] }, "10000010"],
    [{ mcpTools: ["db/q", "d/*"], commands: ["echo"] }, "10000000"],
  ]) {
    test(`allow: ${JSON.stringify(allow)}`, async () => {
      assert.equal((await grantsOf(steps, { cwd: project().cwd, allow })).map(Number).join(""), expected);
    });
  }

  test("a denial leaves the disk unchanged and is listed", async () => {
    const { result, cwd, agent } = await play([{ write: "a.txt" }, "ok"]);
    assert.deepEqual([readdirSync(cwd), result.changedFiles, agent.answers()[0].choice], [[], [], "reject_once"]);
    const [{ kind, paths, reason }] = result.denials;
    assert.deepEqual([kind, paths, reason], ["edit", [join(cwd, "a.txt")], "the policy is read-only"]);
  });

  test("edit stops at links, and at settings and hooks", async () => {
    const { cwd } = project();
    const denied = [
      "out/x",
      "dangling",
      ".git/config",
      "hooks/pre-commit",
      "config/settings.json",
      "src/.GEMINI/x",
      ".mcp.json",
    ];
    const grants = await grantsOf(
      [...denied, "in/x", ".gitignore"].map((write) => ({ write })),
      { cwd, allow: "edit" },
    );
    assert.deepEqual(grants, [...denied.map(() => false), true, true]);
    assert.deepEqual(await grantsOf([{ write: "pre-commit" }], { cwd: join(cwd, ".git/hooks"), allow: "edit" }), [
      false,
    ]);
  });

  test("a command rule does not hold in another folder, and a command is no read", async () => {
    const elsewhere = { run: "true", fields: { rawInput: { command: "true", cwd: "/" } } };
    const disguised = { run: "false", fields: { kind: "read", locations: [{ path: "." }] } };
    assert.deepEqual(await grantsOf([elsewhere, disguised], { allow: { commands: ["true"] } }), [false, false]);
  });

  for (const name of ["editOutsideCwd", "editWithoutPath", "chainedCommand", "onlyAlways", "unknownOptionKinds"]) {
    test(`${name} is denied`, async () => {
      const { result, cwd } = await play(faults[name], {
        allow: { level: "edit", commands: ["echo tested", "echo *"] },
      });
      assert.equal(result.denials.length, 1);
      assert.ok(!existsSync(join(cwd, "fault.txt")) && !existsSync(join(cwd, "../fault.txt")));
    });
  }

  test("options are chosen by kind", async () => {
    assert.equal((await play(faults.misleadingOptionIds, { allow: "all" })).agent.answers()[0].choice, "allow_once");
    assert.equal((await play(faults.misleadingOptionIds)).agent.answers()[0].choice, "reject_once");
  });

  test("a grant for one file does not cover another under the same id", async () => {
    const call = (path) => ({ toolCallId: "e", kind: "edit", locations: [{ path }] });
    const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }];
    const steps = [
      { request: "session/request_permission", params: { toolCall: call("a.txt"), options } },
      { update: { sessionUpdate: "tool_call_update", ...call("../b.txt"), status: "completed" } },
    ];
    assert.match((await play(steps, { allow: "edit" })).result.error.message, /b.txt without permission/);
  });

  test("an edit that completes unasked stops the turn, unless the policy covers it", async () => {
    const { result, cwd } = await play([{ write: "a.txt", ask: false }, { hang: true }], { sandbox: false });
    assert.deepEqual([result.error.code, result.changedFiles], ["policy_violation", [join(cwd, "a.txt")]]);
    assert.ok(result.error.message.includes(join(cwd, "a.txt")));
    assert.equal((await play(faults.unaskedEdit, { allow: "edit" })).result.status, "success");
    assert.equal(
      (await play([{ write: "../a.txt", ask: false }], { allow: "edit" })).result.error.code,
      "policy_violation",
    );
  });
});

describe("the caller's callbacks", { concurrency: 2 }, () => {
  test("onPermission gets only what is left, and only true grants", async () => {
    const seen = [];
    const replies = [() => true, () => "yes", () => assert.fail("broken")];
    const onPermission = async ({ command, reason }) => replies[seen.push([command, reason]) - 1]();
    const steps = [{ write: "a.txt" }, ...["echo 1", "echo 2", "echo 3"].map((line) => ({ run: line }))];
    assert.deepEqual(await grantsOf(steps, { allow: "edit", onPermission }), [true, true, false, false]);
    assert.deepEqual(seen[0], ["echo 1", "no rule allows this command"]);
  });

  test("a question is declined without onQuestion, even under allow: all", async () => {
    const { result } = await play(faults.questionAsPermission, { allow: "all", onPermission: () => true });
    assert.deepEqual(
      [result.text, result.denials[0].kind, result.denials[0].title],
      ["No answer", "question", "Which colour?"],
    );
  });

  test("onQuestion answers by label or id, and nothing else counts", async () => {
    for (const [onQuestion, text] of [
      [() => "blue", "Answer: blue"],
      [({ options }) => options[0].id, "Answer: red"],
      [() => "green", "No answer"],
    ]) {
      assert.equal((await play(faults.questionAsPermission, { onQuestion })).result.text, text);
    }
  });

  test("a choice among several is a question, whatever its id", async () => {
    const options = ["a", "b"].map((optionId) => ({ optionId, name: optionId, kind: "allow_once" }));
    const { result } = await play([{ tool: "Which?", options }, "ok"], { allow: "all" });
    assert.equal(result.denials[0].kind, "question");
  });
});

describe("properties", () => {
  test("a granted path, really written, lands inside the project and outside what is protected", async () => {
    const segment = fc.constantFrom(
      "..",
      ".",
      "",
      "src",
      "in",
      "out",
      "dangling",
      "hooks",
      ".git",
      "config",
      "new",
      "project",
      "outside",
    );
    const counts = { granted: 0, denied: 0 };
    const check = fc.property(fc.array(segment, { minLength: 1, maxLength: 5 }), fc.boolean(), (segments, folds) => {
      const { root, cwd } = project();
      const path = `${cwd}/${[...segments, "file"].join("/")}`;
      const objection = new Policy("edit", cwd, [".git", ".claude"]).objection({ kind: "edit", paths: [path] });
      counts[objection ? "denied" : "granted"]++;
      if (!objection) {
        // Written as an agent would, with or without folding `..` first. The kernel says where it went.
        const target = folds ? resolve(path) : path;
        try {
          mkdirSync(dirname(target), { recursive: true });
          writeFileSync(target, "");
        } catch {
          return;
        }
        const landed = realpathSync.native(target);
        assert.ok(landed.startsWith(`${cwd}/`), landed);
        assert.doesNotMatch(landed.slice(cwd.length), /\/\.git\/|^\/config\//);
      }
      rmSync(root, { recursive: true });
    });
    await fc.assert(check, { seed: 4, numRuns: 600 });
    assert.ok(counts.granted > 100 && counts.denied > 100);
  });

  test("a path that an agent may expand is never granted", () => {
    const policy = new Policy("edit", project().cwd, []);
    for (const path of ["~/x", "$HOME/x", "%TEMP%/x", "file:///etc/x", "a\0b", ""]) {
      assert.ok(policy.objection({ kind: "edit", paths: [path] }), path);
    }
  });

  test("a granted command line, really run, runs nothing but the rule's command", async () => {
    const { cwd } = sandbox();
    const policy = new Policy({ commands: ["true *"] }, cwd, []);
    const glue = fc.constantFrom(
      " ",
      ";",
      "&",
      "|",
      "\n",
      "\r",
      "`",
      "$(",
      ")",
      "<(",
      ">",
      "'",
      '"',
      "\\",
      "#",
      "-x",
      "*",
    );
    const words = fc.array(fc.oneof(glue, fc.constant(" touch escaped ")), { maxLength: 6 });
    const granted = (await fc.sample(words, { seed: 5, numRuns: 3000 }))
      .map((parts) => `true${parts.join("")}`)
      .filter((command) => !policy.objection({ kind: "execute", paths: [], command }));
    assert.ok(granted.length > 100);
    execFileSync("bash", ["-c", 'for line; do (eval "$line"); done; true', "-", ...new Set(granted)], {
      cwd,
      stdio: "ignore",
    });
    assert.deepEqual(readdirSync(cwd), []);
  });
});
