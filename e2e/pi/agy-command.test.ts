import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { withAntigravity } from "./support/antigravity.js";

const PROJECT_FILE = ".pi/ask-antigravity.json";

test("/agy writes each choice to the file in which it takes effect", async (t) => {
  const user = await withAntigravity(t, {});
  const userFile = join(user.agentDir, "ask-antigravity.json");
  user.write(PROJECT_FILE, { defaultModel: "flash", note: "kept" });
  const pi = user.rpc();
  pi.willAnswer("pro", "low");
  assert.match(await pi.command("/agy"), /^defaultModel: pro \(from .*project.*\ndefaultThinking: low \(from .*home/);
  assert.deepEqual(JSON.parse(user.read(PROJECT_FILE)), { version: 1, defaultModel: "pro", note: "kept" });
  assert.deepEqual(JSON.parse(user.read(userFile)), { version: 1, defaultThinking: "low" });

  pi.willAnswer("List this account's models", "Gemini 3.6 Flash (Low) (gemini-3.6-flash-low)", undefined);
  assert.match(await pi.command("/agy"), /^defaultModel: gemini-3.6-flash-low .*\ndefaultThinking: low/m);
  pi.willAnswer("Type an alias or id", "3.1 pro", undefined);
  assert.match(await pi.command("/agy"), /^defaultModel: 3.1 pro /);
  assert.deepEqual(user.server.running(), []);
});

test("headless, /agy prints the status and takes its choices as arguments", async (t) => {
  const user = await withAntigravity(t, {});
  const status = "defaultModel: flash\ndefaultThinking: the model's usual\nRoute: Antigravity's ACP server (agy)";
  assert.equal((await user.print("/agy")).stderr, status);
  const { stderr } = await user.print("/agy model 3.1 pro", "/agy thinking loud", "/agy what", "/agy status");
  assert.match(stderr, /must be one of minimal.*not "loud".*Use \/agy, .*defaultModel: 3.1 pro \(from/s);
});

test("a broken file is named, stops the call, and is not overwritten", async (t) => {
  const user = await withAntigravity(t, {});
  const pi = user.rpc();
  for (const content of ['{"defaultModel": pro}', "[]", '{"version": 2}']) {
    user.write(PROJECT_FILE, content);
    assert.match(
      (await pi.tool("AskAntigravity", { prompt: "Go" })).text,
      /^Cannot use .*ask-antigravity.json: .*Mend or delete it/s,
    );
    assert.match(await pi.command("/agy model flash"), /^Cannot use/);
    assert.equal(user.read(PROJECT_FILE), content);
  }
  user.write(PROJECT_FILE, { defaultModel: 3 });
  assert.match((await pi.tool("AskAntigravity", { prompt: "Go" })).text, /^defaultModel in .* must be a model's alias/);
});
