import assert from "node:assert/strict";
import { lstatSync, readFileSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { agy, login } from "acp-subagents";
import * as fc from "fast-check";
import Hjson from "hjson";
import { profile } from "./support/profile.js";

const KEY = { GEMINI_API_KEY: "s3cr3t" };

test("with GEMINI_API_KEY, login selects the key, starts nothing and stores no secret", async () => {
  const here = profile();
  const { exitCode, stderr } = await here.cli(["login", "agy"], { env: KEY });
  assert.equal(exitCode, 0);
  assert.match(stderr, /^Selected gemini-api-key in .*settings\.json\nagy is signed in/);
  assert.deepEqual(JSON.parse(here.settings()), { auth: { type: "gemini-api-key" } });
  assert.equal(statSync(here.file).mode & 0o777, 0o600);
  assert.deepEqual(here.server.processes(), []);
  assert.equal((await here.login({ env: KEY })).changed, false);
});

test("with nothing to go on, login leads with the key, names the other three and writes nothing", async () => {
  const here = profile();
  const { exitCode, stderr } = await here.cli(["login", "agy"]);
  assert.equal(exitCode, 3);
  assert.match(stderr, /Set GEMINI_API_KEY.*agent-platform.*oauth-business.*oauth-personal.*terms forbid/s);
  assert.equal(here.settings(), undefined);
});

test("a key can be selected before the server is installed, and in the adapter's own home", async () => {
  const here = profile();
  assert.equal((await here.login({ env: { ...KEY, PI_ACP_AGY_CMD: undefined } })).state, "ready");
  const { settingsFile } = await login(agy({ home: here.cwd }), { env: { ...here.env, ...KEY } });
  assert.equal(settingsFile, join(here.cwd, "antigravity-acp", "settings.json"));
  const missing = agy({ home: here.tmp, binary: join(here.tmp, "none") });
  await assert.rejects(login(missing, { env: { ...here.env, ...KEY } }), { code: "not_installed" });
});

test("a selected method is never switched unasked, nor to one that lacks what it needs", async () => {
  const text = '{"auth":{"type":"agent-platform"}}';
  const here = profile(text);
  const { method, changed } = await here.login({ env: { ...KEY, GOOGLE_API_KEY: "s3cr3t" } });
  assert.deepEqual([method, changed], ["agent-platform", false]);
  await assert.rejects(here.login({ env: KEY }), { code: "auth_required", message: /GOOGLE_API_KEY/ });
  await assert.rejects(here.login({ method: "gemini-api-key" }), { message: /needs GEMINI_API_KEY/ });
  await assert.rejects(here.login({ method: "oauth-business" }), { hint: /--project <id> --location/ });
  await assert.rejects(here.login({ method: "oauth-personal" }), { code: "invalid_request", hint: /onLink/ });
  await assert.rejects(here.login({ method: "api-key" }), { code: "invalid_request" });
  assert.equal(here.settings(), text);
  assert.equal((await here.login({ method: "gemini-api-key", env: KEY })).changed, true);
});

test("agent-platform takes a project and a location", async () => {
  const here = profile();
  const { exitCode, stderr } = await here.cli("login agy --method agent-platform --project p --location l".split(" "));
  assert.deepEqual([exitCode, /gcloud auth application-default login/.test(stderr)], [0, true]);
  assert.deepEqual(JSON.parse(here.settings()), {
    auth: { type: "agent-platform" },
    gcp: { project: "p", location: "l" },
  });
});

test("settings that cannot be read, or select an unknown method, are left alone", async () => {
  for (const text of ['{"auth": {', '{"auth":{"type":"gateway"}}', "[1]"]) {
    const here = profile(text);
    await assert.rejects(here.login({ env: KEY }), { code: "auth_required", message: /settings\.json/ });
    assert.equal(here.settings(), text);
  }
});

test("comments, a BOM, CRLF, Hjson and a link to the file all survive", async () => {
  const lines = [
    "// top",
    "{",
    "  # why",
    "  telemetry: false // off",
    "  name: no quotes",
    "",
    "  auth: {",
    "    /* inner */ x: 1",
    "  }",
    "}",
  ];
  const here = profile(`\ufeff${lines.join("\r\n")}\r\n`);
  const real = join(here.cwd, "dotfile");
  renameSync(here.file, real);
  symlinkSync(real, here.file);
  await here.login({ env: KEY });
  const text = readFileSync(real, "utf8");
  assert.deepEqual(Hjson.parse(text), { telemetry: false, name: "no quotes", auth: { x: 1, type: "gemini-api-key" } });
  assert.match(text, /\/\/ top.*# why.*\/\/ off.*\/\* inner \*\//s);
  assert.ok(lstatSync(here.file).isSymbolicLink());
});

test("in JSON with comments, only the one value changes", async () => {
  const text = '{\r\n\t"id": 12345678901234567890 /* exact */,\r\n\t"auth": {"type": "oauth-personal"}, // why\r\n}';
  const here = profile(text);
  await here.login({ method: "gemini-api-key", env: KEY });
  assert.equal(here.settings(), text.replace("oauth-personal", "gemini-api-key"));
  for (const odd of ["", '{"auth": null}', '{"auth": {"type": "a", "type": "b"}}']) {
    const other = profile(odd);
    await other.login({ method: "gemini-api-key", env: KEY });
    assert.deepEqual(JSON.parse(other.settings()), { auth: { type: "gemini-api-key" } });
  }
});

test("any JSON keeps its other values and stays JSON", async () => {
  const key = fc.string({ unit: "binary" }).filter((name) => name !== "auth");
  const settings = fc.dictionary(key, fc.jsonValue({ stringUnit: "binary" }));
  const property = fc.property(settings, fc.constantFrom(0, 2, "\t"), async (value, indent) => {
    const text = JSON.stringify(value, null, indent);
    const here = profile(text);
    await here.login({ env: KEY });
    assert.deepEqual(JSON.parse(here.settings()), { ...JSON.parse(text), auth: { type: "gemini-api-key" } });
  });
  await fc.assert(property, { seed: 4, numRuns: 100 });
});

test("other vendors get their own sign-in command", async () => {
  const here = profile();
  const signedOut = await here.cli(["login", "copilot"]);
  assert.deepEqual([signedOut.exitCode, /`copilot login`/.test(signedOut.stderr)], [3, true]);
  const { state, hint, changed } = await login("claude", { env: { ...here.env, ANTHROPIC_API_KEY: "s3cr3t" } });
  assert.deepEqual([state, /claude auth login/.test(hint), changed], ["ready", true, false]);
  await assert.rejects(login("claude", { method: "oauth-personal" }), { code: "invalid_request" });
});
