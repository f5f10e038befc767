import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Launch } from "../../acpclient/adapter.js";
import { SubagentError } from "../../acpclient/errors.js";
import type { Env } from "../../acpclient/request.js";
import { findProgram } from "../shared/command-line.js";
import { locateProgram, type ProgramOptions, withEnv } from "../shared/locate.js";

const CA_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

export function locateAgy(options: ProgramOptions, env: Env): Launch {
  const linux = process.platform === "linux";
  const program = {
    agent: "agy",
    names: process.platform === "win32" ? ["agy_acp_server.exe"] : ["agy_acp_server.par", "agy_acp_server"],
    // Without it a root process tries to become `nobody`. The other builds do not know the flag.
    args: linux ? ["--uid="] : [],
    alternative: pointToCli,
  };
  const launch = locateProgram(program, options, env);
  const harness = harnessPath(launch, env);
  // Its bundled Python may not know where the system's certificates are.
  const certificates = linux && !env.SSL_CERT_FILE && CA_BUNDLES.find((file) => existsSync(file));
  return withEnv(launch, {
    BROWSER: silentBrowser(env),
    // Otherwise the sign-in link of old versions stays in a buffer.
    PYTHONUNBUFFERED: "1",
    ...(harness && { ANTIGRAVITY_HARNESS_PATH: harness }),
    ...(certificates && { SSL_CERT_FILE: certificates }),
  });
}

function pointToCli(env: Env): string | undefined {
  const cli = findProgram("agy", env);
  return cli && `The \`agy\` command at ${cli} is a different program; to run that one, use the agent \`agy-cli\`.`;
}

/** The server looks beside the name that it was started by, so it misses the harness when started through a link. */
function harnessPath({ command: [server = ""] }: Launch, env: Env): string | undefined {
  const named = env.ANTIGRAVITY_HARNESS_PATH;
  if (!named) {
    const name = `localharness_external${process.platform === "win32" ? ".exe" : ""}`;
    const beside = join(dirname(realpathSync(server)), name);
    return existsSync(beside) ? beside : undefined;
  }
  if (existsSync(named)) return resolve(named);
  const hint = "Correct or unset ANTIGRAVITY_HARNESS_PATH.";
  throw new SubagentError("not_installed", `ANTIGRAVITY_HARNESS_PATH is ${named}, which does not exist.`, hint);
}

/** A program that does nothing and succeeds. If it were missing or failed, Python would open the real browser. */
function silentBrowser(env: Env): string {
  if (process.platform === "win32") return join(env.SystemRoot ?? "C:\\Windows", "System32", "attrib.exe");
  return ["/usr/bin/true", "/bin/true"].find((file) => existsSync(file)) ?? "true";
}
