import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { CLI, eventually, sandbox } from "../../test/support/sandbox.js";

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A real Temporal server on loopback, with its history in memory and the namespaces `default` and `other`. */
export async function temporalServer() {
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const flags = ["--headless", "--ip", "127.0.0.1", "--port", String(port), "--namespace", "other"];
  const options = { env: { TEMPORAL_VERSION_CHECK_DISABLED: "1" }, reject: false, stdin: "ignore" } as const;
  const server = execa("temporal", ["server", "start-dev", ...flags], options);
  const isUp = () => execa("temporal", ["workflow", "list", "--address", address, "--namespace", "other"], options);
  await eventually(async () => (await isUp()).exitCode === 0, 60_000);
  return {
    address,
    async close() {
      server.kill("SIGKILL");
      await server;
    },
  };
}

/** Starts `subagent worker` with a HOME of its own, as on another machine, and resolves once it takes tasks. */
export async function startWorker(flags: string[], { cwd = sandbox().cwd, env = {} } = {}) {
  const child = execa(process.execPath, [CLI, "worker", ...flags], {
    cwd,
    env: { ...sandbox().env, ...env },
    reject: false,
    stdin: "ignore",
  });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await eventually(() => log.includes("takes tasks") || child.nodeChildProcess.exitCode !== null, 120_000);
  if (child.nodeChildProcess.exitCode !== null) throw new Error(log);
  return {
    cwd,
    pid: child.pid as number,
    log: () => log,
    async stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return (await child).exitCode;
    },
  };
}

/** Stands before the server as a hosted one's front does: it speaks TLS, and refuses calls without the key. */
export async function tlsGate(t, target: string, apiKey: string) {
  const { root } = sandbox();
  const openssl = (line: string) => execa("openssl", line.split(" "), { cwd: root });
  const fresh = "req -x509 -newkey rsa:2048 -nodes -days 2";
  await openssl(`${fresh} -subj /CN=authority -keyout ca.key -out ca.pem`);
  const forLoopback = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
  await openssl(`${fresh} -subj /CN=localhost -CA ca.pem -CAkey ca.key ${forLoopback} -keyout key.pem -out cert.pem`);
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => readFileSync(join(root, name)));
  const upstream = connect(`http://${target}`).on("error", () => {});
  const gate = createSecureServer({ key, cert }).on("stream", (stream, headers) => {
    stream.on("error", () => {});
    if (headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { "content-type": "application/grpc", "grpc-status": "16", "grpc-message": "No such key" };
      return stream.respond(refusal, { endStream: true });
    }
    const call = upstream.request({ ...headers, ":scheme": "http" }).on("error", () => stream.destroy());
    let trailers = {};
    call.on("trailers", (sent) => {
      trailers = sent;
    });
    call.on("response", (reply) => {
      if (stream.destroyed) return;
      if ("grpc-status" in reply) return stream.respond(reply, { endStream: true });
      stream.respond(reply, { waitForTrailers: true });
      call.pipe(stream.on("wantTrailers", () => stream.sendTrailers(trailers)));
    });
    stream.on("close", () => call.close()).pipe(call);
  });
  await once(gate.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    upstream.destroy();
    gate.close();
  });
  return { address: `localhost:${(gate.address() as AddressInfo).port}`, certificate: join(root, "ca.pem") };
}
