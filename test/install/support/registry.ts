import { once } from "node:events";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { install } from "acp-subagents";
import { sandbox, subagent } from "../../support/sandbox.js";
import { sha256, zip } from "./archives.js";

export const PLATFORM = `${process.platform.replace("win32", "windows")}-${process.arch === "x64" ? "x86_64" : "aarch64"}`;

/** Answers with `bytes`, or the asked range of them. `until` is where it stops sending and leaves the response open. */
export function send(request, response, bytes, { until = bytes.length, ranges = true, etag = '"1"' } = {}) {
  const start = ranges ? Number(/^bytes=(\d+)-$/.exec(request.headers.range)?.[1] ?? 0) : 0;
  const range = start > 0 && { "content-range": `bytes ${start}-${bytes.length - 1}/${bytes.length}` };
  response.writeHead(range ? 206 : 200, { "content-length": bytes.length - start, etag, ...range });
  return new Promise((sent) => response[until < bytes.length ? "write" : "end"](bytes.subarray(start, until), sent));
}

/** A loopback server whose `routes` hold bytes or handlers, by path. */
export async function fileServer(t, server = createServer()) {
  const [routes, requests] = [new Map(), []];
  server.on("request", (request, response) => {
    requests.push(request);
    const route = routes.get(request.url.split("?")[0]);
    if (typeof route === "function") route(request, response);
    else if (route) send(request, response, Buffer.from(route));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { port, origin: `http://127.0.0.1:${port}`, routes, requests };
}

/** A throw-away HOME and a loopback ACP registry to install from. */
export async function site(t) {
  const [box, server] = [sandbox(), await fileServer(t)];
  const entries = new Map();
  const registry = `${server.origin}/registry.json`;
  server.routes.set("/registry.json", (_, response) =>
    response.end(JSON.stringify({ version: "1.0.0", agents: [...entries.values()] })),
  );
  const list = (id, version, distribution) => {
    entries.set(id, { id, name: id, version, description: "For a test", distribution });
    return entries.get(id);
  };
  const env = { ...box.env, AGY_ACP_AGENT_JSON: registry };
  return {
    ...box,
    ...server,
    env,
    registry,
    list,
    /** Serves an archive and lists it for this machine. The remaining options go into its target. */
    offer(bytes, { id = "tool", version = "1.0.0", file = "tool.zip", serve = bytes, ...target } = {}) {
      server.routes.set(`/${version}/${file}`, serve);
      const build = { archive: `${server.origin}/${version}/${file}`, cmd: "./tool", sha256: sha256(bytes), ...target };
      return list(id, version, { binary: { [PLATFORM]: build } });
    },
    downloads: () => server.requests.filter(({ url }) => url !== "/registry.json"),
    folder: (name = "tool") => join(box.home, ".pi-go", "acp", name),
    install: (options = {}, agent = "tool") => install(agent, { env, ...options }),
    cli: (args, options = {}) => subagent(args, { cwd: box.cwd, ...options, env: { ...env, ...options.env } }),
  };
}

/** A zip with the program that `offer` names, and further entries. */
export const toolZip = (text = "one", ...entries) => zip([{ path: "tool", data: text, mode: 0o100755 }, ...entries]);

/** Every file and link under `folder`, with its text or target. */
export function snapshot(folder, parent = "") {
  if (!existsSync(folder)) return {};
  const entries = readdirSync(join(folder, parent)).flatMap((name) => {
    const [path, full] = [join(parent, name), join(folder, parent, name)];
    if (lstatSync(full).isSymbolicLink()) return [[path, `-> ${readlinkSync(full)}`]];
    if (!lstatSync(full).isDirectory()) return [[path, readFileSync(full, "latin1")]];
    return readdirSync(full).length > 0 ? Object.entries(snapshot(folder, path)) : [[`${path}/`, ""]];
  });
  return Object.fromEntries(entries);
}

/** The same, without the installer's record and file list. */
export function filesIn(folder) {
  const { ".subagent-install.json": _record, ".subagent-files.json": _list, ...files } = snapshot(folder);
  return files;
}
