import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { noise, sha256 } from "./support/archives.js";
import { fileServer, send, site, toolZip } from "./support/registry.js";

const DATA = noise(300_000);
const BYTES = toolZip(DATA);

/** Serves each request with the next handler, and all further ones with the last. */
function inTurn(...handlers) {
  return (request, response) => (handlers.length > 1 ? handlers.shift() : handlers[0])(request, response);
}
const whole = (options) => (request, response) => send(request, response, BYTES, options);
const cutAt = (until, options) => (request, response) =>
  send(request, response, BYTES, { until, ...options }).then(() => response.socket.end());
const status = (code, headers) => (_, response) => response.writeHead(code, headers).end();

test("a download that is cut again and again resumes by range", async (t) => {
  const here = await site(t);
  const cuts = [1000, 2000, 3000, 4000, 5000];
  here.offer(BYTES, { serve: inTurn(...cuts.map((cut) => cutAt(cut)), whole()) });
  const progress = [];
  const installed = await here.install({ onProgress: (step) => progress.push(step) });
  assert.equal(installed.sha256, sha256(BYTES));
  const headers = here.downloads().map((request) => request.headers);
  assert.deepEqual(
    headers.map(({ range }) => range),
    [undefined, ...cuts.map((cut) => `bytes=${cut}-`)],
  );
  assert.ok(headers.every((sent) => sent["accept-encoding"] === "identity"));
  assert.equal(progress.filter(({ type }) => type === "retry").length, cuts.length);
  const complete = { type: "download", receivedBytes: BYTES.length, totalBytes: BYTES.length };
  assert.deepEqual(progress.slice(-2), [complete, { type: "unpack" }]);
});

test("a server that is busy, then cuts off, then ignores the range still gives the exact file", async (t) => {
  const here = await site(t);
  here.offer(BYTES, { serve: inTurn(status(503), cutAt(100_000), whole({ ranges: false })) });
  await here.install();
  assert.ok(readFileSync(join(here.folder(), "tool")).equals(DATA));
});

test("a file that changes between attempts is not spliced", async (t) => {
  const here = await site(t);
  here.offer(BYTES, { sha256: undefined, serve: inTurn(cutAt(1000), whole({ etag: '"2"' })) });
  await assert.rejects(here.install(), { code: "download_failed", message: /changed during/, retryable: true });
});

test("a stall is tried again, and in the end reported", async (t) => {
  const here = await site(t);
  here.offer(BYTES, { serve: inTurn(whole({ until: 1000 }), whole()) });
  const reasons = [];
  await here.install({ stallTimeoutMs: 1000, onProgress: ({ reason }) => reason && reasons.push(reason) });
  assert.equal(reasons[0], "nothing arrived for 1s");
  here.routes.set("/registry.json", () => {});
  await assert.rejects(here.install({ stallTimeoutMs: 50 }), { code: "download_failed", message: /nothing arrived/ });
});

test("a missing file fails at once, and its address is shown without secrets", async (t) => {
  const here = await site(t);
  here.offer(BYTES, { archive: `http://me:secret@127.0.0.1:${here.port}/gone.zip?token=secret` });
  const message = `Could not download ${here.origin}/gone.zip: the answer was HTTP 404.`;
  await assert.rejects(here.install(), { code: "download_failed", message, retryable: false });
  assert.equal(here.downloads().length, 1);
});

test("redirects are followed, but not for ever", async (t) => {
  const here = await site(t);
  here.routes.set("/moved", BYTES);
  here.offer(BYTES, { serve: status(302, { location: "../moved" }) });
  assert.equal((await here.install()).verified, "checksum");
  here.routes.set("/moved", status(307, { location: "/moved" }));
  await assert.rejects(here.install({ force: true }), { message: /redirects more than 10 times/ });
});

test("plain HTTP is refused off loopback, for the registry, the archive and a redirect", async (t) => {
  const here = await site(t);
  // No loopback name, yet a request that slipped through would reach this test's own server.
  const plain = `http://0.0.0.0:${here.port}/plain.zip`;
  const refused = { code: "download_failed", message: /must use HTTPS/, retryable: false };
  await assert.rejects(here.install({ registry: plain }), refused);
  here.offer(BYTES, { archive: plain });
  await assert.rejects(here.install(), refused);
  here.offer(BYTES, { serve: status(301, { location: plain }) });
  await assert.rejects(here.install(), refused);
  assert.deepEqual(
    here.downloads().map(({ url }) => url),
    ["/1.0.0/tool.zip"],
  );
});

test("a download past the size limit is refused from its header", async (t) => {
  const here = await site(t);
  here.offer(BYTES, { serve: (_, response) => response.writeHead(200, { "content-length": 9e9 }).write("x") });
  await assert.rejects(here.install(), { code: "too_large", message: /limit of 8000 MB/ });
  assert.equal(existsSync(here.folder()), false);
});

test("HTTPS checks the certificate, and obeys HTTPS_PROXY and NO_PROXY", async (t) => {
  const here = await site(t);
  const [key, cert] = [join(here.tmp, "key.pem"), join(here.tmp, "cert.pem")];
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  await execa("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject]);
  const secure = await fileServer(t, createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }));
  // In pieces of no announced length, several of which share one read.
  secure.routes.set("/tool.zip", (_, response) => {
    for (let sent = 0; sent < BYTES.length; sent += 9000) response.write(BYTES.subarray(sent, sent + 9000));
    response.end();
  });
  here.offer(BYTES, { archive: `https://127.0.0.1:${secure.port}/tool.zip` });
  await assert.rejects(here.install(), { message: /self.signed/, hint: /NODE_EXTRA_CA_CERTS/, retryable: false });

  const tunnels = [];
  const proxy = createServer().on("connect", async (request, client) => {
    tunnels.push(request.url);
    const server = connect(secure.port, "127.0.0.1");
    for (const socket of [client, server]) socket.on("error", () => {});
    await once(server, "connect");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(server).pipe(client);
  });
  const env = { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: (await fileServer(t, proxy)).origin };
  assert.equal((await here.cli(["install", "tool"], { env })).exitCode, 0);
  // A tunnel is now and then hung up as it opens, and the download tries again.
  assert.deepEqual([...new Set(tunnels.splice(0))], [`127.0.0.1:${secure.port}`]);
  assert.equal(
    (await here.cli(["install", "tool", "--force"], { env: { ...env, NO_PROXY: "127.0.0.1" } })).exitCode,
    0,
  );
  assert.deepEqual(tunnels, []);
  assert.ok(readFileSync(join(here.folder(), "tool")).equals(DATA));
});
