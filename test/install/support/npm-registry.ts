import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { create } from "tar";
import { fileServer } from "./registry.js";

/** A loopback npm registry of the packages in these folders. `env` makes npm use it. */
export async function npmRegistry(t, folders) {
  const server = await fileServer(t);
  const packuments = new Map();
  for (const folder of folders.filter((one) => existsSync(one))) {
    const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const { name, version } = manifest;
    const files = readdirSync(folder).filter((entry) => entry !== "node_modules");
    const tarball = await buffer(create({ cwd: folder, prefix: "package", gzip: { level: 1 } }, files));
    const path = `/${name}/-/${version}.tgz`;
    const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
    const versions = { ...packuments.get(name)?.versions };
    versions[version] = { ...manifest, dist: { tarball: server.origin + path, integrity } };
    packuments.set(name, { name, "dist-tags": { latest: version }, versions });
    server.routes.set(path, tarball).set(`/${name.replace("/", "%2f")}`, JSON.stringify(packuments.get(name)));
  }
  return { ...server, env: { npm_config_registry: server.origin, npm_config_fetch_retries: "0" } };
}
