import { join } from "node:path";
import { agyServer } from "../../../dist/testing.js";
import { machine } from "./pi.js";

/** A machine on which the stand-in for Antigravity's server is installed and signed in. */
export async function withAntigravity(t, script, env = {}) {
  const server = agyServer(script);
  const user = await machine(t, { env: { ...server.signIn(), ...env } });
  server.writeInto(join(user.home, ".pi-go/acp/agy"));
  return { ...user, server };
}
