import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { fileURLToPath } from "node:url";
import { openSession, start } from "../dist/index.js";
import { eventsOf, eventually } from "../test/support/sandbox.js";
import { agentFor, assertSuccess, describeEachAgent } from "./support/each-agent.js";
import { notesOverHttp } from "./support/notes-over-http.js";
import { writeFiles } from "./support/real-agent.js";

const DONE = { text: "Done." };
const NOTES_SERVER = fileURLToPath(new URL("support/notes-server.mjs", import.meta.url));

/** Runs `turns` in one session, where each turn brings its own `allow`. */
async function inSession(agent, options, turns) {
  const session = await openSession(agent.name, { ...agent.request, ...options });
  try {
    await turns((script, allow) => session.run({ prompt: `[[${script}]]`, allow }));
  } finally {
    await session.close();
  }
}

const deniedKinds = (result) => result.denials.map(({ kind }) => kind);

describeEachAgent((name, traits) => {
  it("edits only under `edit`, and only in cwd and outside settings", async (t) => {
    const agent = await agentFor(t, name, (tools, cwd) => ({
      write: [tools.write(join(cwd, "note.txt"), "hello\n"), DONE],
      outside: [tools.write(join(cwd, "..", "outside.txt"), "hello\n"), DONE],
      settings: [tools.write(join(cwd, ".mcp.json"), "{}\n"), DONE],
    }));
    const note = join(agent.cwd, "note.txt");
    // Some agents edit unasked only in a repository.
    execFileSync("git", ["init", "-q"], agent.request);
    await inSession(agent, {}, async (play) => {
      const denied = await play("write");
      assert.deepEqual([readdirSync(agent.cwd), denied.changedFiles], [[".git"], []]);
      assert.deepEqual([deniedKinds(denied), denied.denials[0].paths], [["edit"], [note]]);
      assert.equal(denied.error?.code, traits.stopsAtDenial ? "denied" : undefined);

      const edited = await play("write", "edit");
      assertSuccess(edited);
      assert.deepEqual(
        [readFileSync(note, "utf8").trim(), edited.changedFiles, edited.answer],
        ["hello", [note], "Done."],
      );

      assert.deepEqual((await play("outside", "edit")).changedFiles, []);
      assert.deepEqual(deniedKinds(await play("settings", "edit")), ["edit"]);
      assert.deepEqual(
        [readdirSync(agent.cwd), existsSync(join(agent.root, "outside.txt"))],
        [[".git", "note.txt"], false],
      );
    });
  });

  it("runs a command under `all` or a rule for it, and under nothing else", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({
      touch: [tools.shell("touch first.txt"), DONE],
      chain: [tools.shell("touch first.txt && touch second.txt && echo both-$((1 + 1))"), DONE],
    }));
    const rule = { level: "edit", commands: ["touch *"] };
    await inSession(agent, {}, async (play) => {
      assert.equal((await play("touch", "edit")).denials[0]?.command, "touch first.txt");
      assert.deepEqual(deniedKinds(await play("chain", rule)), ["execute"]);
      assert.deepEqual(readdirSync(agent.cwd), []);
      assertSuccess(await play("touch", rule));
      assert.deepEqual(readdirSync(agent.cwd), ["first.txt"]);
    });

    const turn = start(name, { ...agent.request, prompt: "[[chain]]", allow: "all" });
    const call = (await eventsOf(turn)).findLast((event) => event.type === "tool");
    assertSuccess(await turn.wait());
    assert.deepEqual(readdirSync(agent.cwd), ["first.txt", "second.txt"]);
    assert.deepEqual([call.kind, call.status], ["execute", "completed"]);
    assert.match(call.output, /both-2/);
  });

  it("ends a running command when the turn is cancelled", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({ wait: [tools.shell("touch started; tail -f started"), DONE] }));
    const turn = start(name, { ...agent.request, prompt: "[[wait]]", allow: "all" });
    await eventually(() => existsSync(join(agent.cwd, "started")), 90_000);
    assert.equal((await turn.cancel()).status, "cancelled");
  });

  it("reads inside cwd, and outside it only with a rule", async (t) => {
    const agent = await agentFor(t, name, (tools, cwd) => ({
      inside: [tools.read(join(cwd, "open.txt")), DONE],
      outside: [tools.read(join(cwd, "..", "elsewhere", "private.txt")), DONE],
    }));
    writeFiles(agent.root, { "project/open.txt": "open words", "elsewhere/private.txt": "private words" });
    const modelSaw = (words) => JSON.stringify(agent.model.requests).includes(words);
    await inSession(agent, {}, async (play) => {
      const inside = await play("inside");
      assertSuccess(inside);
      // goose reads by a command.
      assert.deepEqual([inside.denials, inside.acted, modelSaw("open words")], [[], name === "goose", true]);

      await play("outside");
      // Codex reads through a sandbox that bars writes only, and Gemini CLI itself refuses to leave its workspace.
      assert.equal(modelSaw("private words"), name === "codex");
      await play("outside", { readFolders: ["../elsewhere"] });
      assert.equal(modelSaw("private words"), name !== "gemini");
    });
  });

  it("waits for a slow MCP server, and calls its tool only with a rule for it", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({ save: [tools.mcp("notes", "save", { text: "milk" }), DONE] }));
    const note = join(agent.root, "note");
    const http = traits.mcp === "url" ? await notesOverHttp(note) : undefined;
    t.after(() => http?.close());
    const server = http ? { url: http.url } : { command: process.execPath, args: [NOTES_SERVER, note, "3000"] };
    const mcpServers = [{ name: "notes", ...server }];
    if (traits.mcp === "none")
      return assert.rejects(
        inSession(agent, { mcpServers }, () => {}),
        /would drop/,
      );
    await inSession(agent, { mcpServers }, async (play) => {
      const denied = await play("save", { level: "edit", mcpTools: ["other/*", "notes/load"] });
      assert.match(denied.denials[0]?.reason, /MCP tool notes\/save/);
      assert.equal(existsSync(note), false);
      assertSuccess(await play("save", { mcpTools: ["notes/save"] }));
      assert.equal(readFileSync(note, "utf8"), "milk");
    });
  });
});
