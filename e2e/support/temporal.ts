import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { execa } from "execa";
import { CLI, eventually, sandbox } from "../../test/support/sandbox.js";

export async function freePort() {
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
  await eventually(() => log.includes("takes tasks") || child.exitCode !== null, 120_000);
  if (child.exitCode !== null) throw new Error(log);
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
