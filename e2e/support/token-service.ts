import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";

/** Stands in for a vendor's sign-in service, as a proxy on loopback. Gives the variables that lead an agent to it. */
export async function tokenService(t: TestContext, folder: string, host: string) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder, name));
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${host} -addext subjectAltName=DNS:${host}`.split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const service = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) => {
    response.writeHead(200, { "content-type": "application/json", connection: "close" });
    response.end(
      JSON.stringify({ access_token: "renewed", refresh_token: "renewed", expires_in: 3600, scope: "user:inference" }),
    );
  });
  const proxy = createServer().on("connect", (_, socket) => {
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    service.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  t.after(() => proxy.close());
  return { HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`, NODE_EXTRA_CA_CERTS: cert };
}
