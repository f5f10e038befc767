import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { faults } from "acp-subagents/testing";
import fc from "fast-check";
import { Redactor } from "../../src/acpclient/outlet/redactor.js";
import { sandbox } from "../support/sandbox.js";
import { play } from "../support/turns.js";

const KEY = "k3y-s3cr3t-0123456789";

test("a key reaches no event, result, error or recording", async () => {
  const record = join(sandbox().root, "wire.jsonl");
  const steps = [
    { stderr: `using ${KEY}` },
    { stdout: `banner ${KEY}\n` },
    { think: KEY },
    ...`The key is ${KEY}.`.match(/.{1,4}/g),
    { run: "printenv MY_API_KEY" },
    { run: `echo ${KEY}` },
    { tool: "Call", ask: false, input: { headers: ["Bearer mcp-s3cr3t-t0ken"] } },
    { error: { code: -32603, message: `bad key ${KEY}`, data: { details: "GET /?state=s3cr3t" } } },
  ];
  const { result, events } = await play(
    { steps, initialize: { agentCapabilities: { mcpCapabilities: { http: true } } } },
    {
      record,
      env: { MY_API_KEY: KEY },
      allow: { commands: ["printenv *"] },
      mcpServers: [{ name: "web", url: "http://127.0.0.1:9/", headers: { Authorization: "Bearer mcp-s3cr3t-t0ken" } }],
    },
  );
  assert.equal(result.text, "The key is k[redacted].");
  assert.match(result.error.message, /bad key \[redacted\]/);
  const recording = readFileSync(record, "utf8");
  assert.doesNotMatch(JSON.stringify([result, events]) + recording, /s3cr|cr3t|456789/);

  const [header, ...entries] = recording
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual([header.format, entries[0].from, entries[0].message.method], [1, "client", "initialize"]);
  assert.deepEqual(new Set(entries.map(({ from }) => from)), new Set(["client", "agent", "stdout", "stderr"]));
  assert.equal(statSync(record).mode & 0o777, 0o600);
});

for (const name of ["signInLink", "signInLinkOnStdout", "secretsOnStderr"]) {
  test(`${name} shows no secret`, async () => {
    const { result, events, agent } = await play(faults[name]);
    assert.equal(result.error?.code, name === "secretsOnStderr" ? undefined : "auth_required");
    assert.doesNotMatch(JSON.stringify([result, events]), /s3cr3t/);
    assert.match(JSON.stringify([result, events]), /redacted/);
    assert.deepEqual(agent.running(), []);
  });
}

test("ordinary words, paths and code stay as they are", async () => {
  const env = { DB_PASSWORD: "postgres", SSH_KEY: process.execPath, TOKEN_FILE: "secrets/token.txt" };
  const text = `postgres ${process.execPath} secrets/token.txt fetch("/cb?state=abc"); api_key = read_the_api_key()`;
  assert.equal((await play(text, { env })).result.text, text);
});

test("a vendor's key is withheld from another agent unless the caller passes it", async (t) => {
  Object.assign(process.env, { ANTHROPIC_API_KEY: KEY, GEMINI_API_KEY: KEY, HARMLESS: "1" });
  t.after(() => {
    for (const name of ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "HARMLESS"]) delete process.env[name];
  });
  const [{ env }] = (await play("ok", { env: { GEMINI_API_KEY: "passed" } })).agent.processes();
  assert.deepEqual([env.ANTHROPIC_API_KEY, env.GEMINI_API_KEY, env.HARMLESS], [undefined, "passed", "1"]);
});

test("however text is cut, no secret shows beyond its first three characters and nothing else is lost", () => {
  const token = `AIza${"Q".repeat(35)}`;
  const words = fc.array(fc.constantFrom(KEY, token, "k3y-", "k3", "AIza", "k3y-s3cr3t", "é", "word"), {
    maxLength: 6,
  });
  const check = fc.property(words, fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (parts, sizes) => {
    const stream = new Redactor([KEY]).stream();
    const whole = parts.join(" ");
    let shown = "";
    for (let at = 0, turn = 0; at < whole.length; at += sizes[turn++ % sizes.length]) {
      shown += stream.push(whole.slice(at, at + sizes[turn % sizes.length]));
    }
    const expected = parts.map((part) => (part === KEY || part === token ? "\\w{0,3}\\[redacted\\]" : part));
    assert.match(shown + stream.flush(), new RegExp(`^${expected.join(" ")}$`));
  });
  fc.assert(check, { seed: 6, numRuns: 3000 });
});
