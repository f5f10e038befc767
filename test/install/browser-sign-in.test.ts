import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { run } from "acp-subagents";
import Hjson from "hjson";
import { eventually } from "../support/sandbox.js";
import { profile } from "./support/profile.js";
import { fileServer } from "./support/registry.js";

const SETTINGS = '// mine\n{"auth": {"type": "gemini-api-key"}, "telemetry": false}\n';
const PERSONAL = { method: "oauth-personal" };

/** Starts a sign-in and waits for its link. */
async function untilLink(here, options = PERSONAL) {
  const links = [];
  const outcome = here.login({ ...options, onLink: (link) => links.push(link) });
  outcome.catch(() => {});
  return { outcome, links, link: await eventually(() => links[0]) };
}

for (const linkOn of ["stderr", "stdout"]) {
  test(`a personal sign-in with its link on ${linkOn} ends in a working run, with the comments kept`, async () => {
    const here = profile(SETTINGS, { linkOn });
    const { outcome, link } = await untilLink(here);
    assert.match(link.url, /^https:\/\/accounts\.google\.com\/.*state=s3cr3t.*S256$/);
    assert.match(link.terms, /terms forbid/);
    await fetch(here.server.redirect());
    const { state, method, changed } = await outcome;
    assert.deepEqual([state, method, changed], ["ready", "oauth-personal", true]);
    assert.match(here.settings(), /^\/\/ mine/);
    assert.deepEqual(Hjson.parse(here.settings()), { auth: { type: "oauth-personal" }, telemetry: false });
    assert.deepEqual(here.server.running(), []);
    assert.ok(!here.server.browsers().includes("system"));
    assert.equal((await run("agy", { prompt: "Hi", cwd: here.cwd, env: here.env })).text, "Hello");
  });
}

test("a pasted address reaches the server only if its port and state fit", async (t) => {
  const [here, other] = [profile(), await fileServer(t)];
  const { outcome, link } = await untilLink(here);
  const good = here.server.redirect();
  const wrong = [
    [good.replace(new URL(good).origin, other.origin), /does not begin with/],
    ["4/just-the-code", /does not begin with/],
    [good.replace("state=", "state=x"), /`state` differs/],
    [`${good}&state=again`, /`state` differs/],
    [new URL(good).origin, /`state` differs/],
    [good.replace(/&code=.*/, ""), /no `code`/],
  ];
  for (const [address, message] of wrong)
    await assert.rejects(link.finish(address), { code: "invalid_request", message });
  await link.finish(`  ${good.replace("http://", "")}\r\n`);
  assert.equal((await outcome).state, "ready");
  assert.deepEqual(other.requests, []);
});

test("the command states the terms before the link, and takes a paste after a wrong one", async () => {
  const here = profile();
  const running = here.cli(["login", "agy", "--method", "oauth-personal"], { input: undefined });
  let shown = "";
  running.stderr.on("data", (data) => {
    shown += data;
  });
  await eventually(() => shown.includes("Paste that page's address"));
  running.stdin.write(`\n${here.server.redirect().replace("state=", "state=x")}\n${here.server.redirect()}\n`);
  const { exitCode, stderr } = await running;
  assert.match(stderr, /^Google's terms forbid.*https:\/\/accounts\.google\.com.*`state` differs.*agy is signed in/s);
  assert.doesNotMatch(stderr, /code=4/);
  assert.equal(exitCode, 0);
});

test("a business sign-in stores its project, and shows the second link", async () => {
  const here = profile(undefined, { chooseLicense: true });
  const { outcome, link, links } = await untilLink(here, { method: "oauth-business", project: "p", location: "eu" });
  assert.equal(link.terms, undefined);
  await link.finish(here.server.redirect());
  await fetch((await eventually(() => links[1])).url);
  assert.equal((await outcome).state, "ready");
  assert.deepEqual(JSON.parse(here.settings()), {
    gcp: { project: "p", location: "eu" },
    auth: { type: "oauth-business" },
  });
});

test("a working browser sign-in is kept though a key is set, and a dead token is renewed", async () => {
  const here = profile(undefined, { launches: [{}, { token: "dead" }] });
  const env = { ...here.server.signIn("oauth-personal"), GEMINI_API_KEY: "s3cr3t" };
  const { method, changed, terms } = await here.login({ env, onLink: () => assert.fail("asked for a browser") });
  assert.deepEqual([method, changed, /forbid/.test(terms)], ["oauth-personal", false, true]);
  const { outcome, link } = await untilLink(here, { env });
  await link.finish(here.server.redirect());
  assert.equal((await outcome).state, "ready");
});

test("a sign-in that is cancelled, refused or too late leaves the settings as they were", async () => {
  const [cancelled, stop] = [profile(SETTINGS), new AbortController()];
  const first = await untilLink(cancelled, {
    method: "oauth-business",
    project: "p",
    location: "l",
    signal: stop.signal,
  });
  stop.abort();
  await assert.rejects(first.outcome, { code: "cancelled" });

  const refused = profile(SETTINGS, { ineligible: true });
  const second = await untilLink(refused);
  await second.link.finish(refused.server.redirect());
  await assert.rejects(second.outcome, { code: "auth_required", message: /ineligible.*https:\/\/verify\.invalid/ });

  const late = profile(SETTINGS, { signInTimeoutMs: 50 });
  await assert.rejects(late.login({ ...PERSONAL, onLink() {} }), {
    message: /Timed out/,
    hint: /--method oauth-personal/,
  });
  for (const here of [cancelled, refused, late])
    assert.deepEqual([here.settings(), here.server.running()], [SETTINGS, []]);
});

test("an edit made during the sign-in is not undone", async () => {
  const [here, stop] = [profile(SETTINGS), new AbortController()];
  const { outcome } = await untilLink(here, { ...PERSONAL, signal: stop.signal });
  writeFileSync(here.file, SETTINGS.replace("false", "true"));
  stop.abort();
  await assert.rejects(outcome, { code: "cancelled" });
  assert.equal(here.settings(), SETTINGS.replace("false", "true"));
});
