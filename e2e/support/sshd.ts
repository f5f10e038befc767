// A real OpenSSH server on 127.0.0.1, with throw-away keys, that lets the current user in.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import which from "which";
import { eventually, sandbox } from "../../test/support/sandbox.js";

export const SSHD = which.sync("sshd", { nothrow: true });

/** `env` is what a remote command sees. `bin` holds an `ssh` that knows the server as `remote`. */
export async function startSshd(env: Record<string, string>) {
  const { root, cwd: bin } = sandbox();
  const file = (name: string, lines: string[], mode = 0o600) => {
    writeFileSync(join(root, name), `${lines.join("\n")}\n`, { mode });
    return join(root, name);
  };
  for (const key of ["host", "user"])
    await execa("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(root, key)]);
  const port = await freePort();
  const settings = file("sshd_config", [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${root}/host`,
    `AuthorizedKeysFile ${root}/user.pub`,
    "AuthenticationMethods publickey",
    "StrictModes no",
    "PermitUserRC no",
    "PidFile none",
    `SetEnv ${Object.entries(env)
      .map(([name, value]) => `"${name}=${value}"`)
      .join(" ")}`,
  ]);
  const client = file("ssh_config", [
    "Host remote",
    "HostName 127.0.0.1",
    `Port ${port}`,
    `User ${userInfo().username}`,
    `IdentityFile ${root}/user`,
    "IdentitiesOnly yes",
    `UserKnownHostsFile ${root}/known_hosts`,
    "StrictHostKeyChecking accept-new",
    "LogLevel ERROR",
  ]);
  // ssh finds its settings through the user database, not through HOME.
  file("project/ssh", ["#!/bin/sh", `exec "${which.sync("ssh")}" -F "${client}" "$@"`], 0o700);

  // Started by root, sshd needs an account and an empty folder to drop its privileges into. It gets them in a mount
  // namespace of its own, so that the machine is left as it was.
  const accounts = file("passwd", [`root:*:0:0::${env.HOME}:/bin/sh`, "sshd:*:65534:65534::/var/empty:/bin/false"]);
  const prepare = `mount --bind "${accounts}" /etc/passwd && mount -t tmpfs -o mode=755 none /var && mkdir /var/empty`;
  const asRoot = process.getuid?.() === 0 ? ["unshare", "--mount", "sh", "-c", `${prepare} && exec "$@"`, "sh"] : [];
  const [program, ...args] = [...asRoot, String(SSHD), "-D", "-e", "-f", settings];
  const server = execa(program, args, { reject: false, buffer: false });
  let log = "";
  server.stderr.on("data", (data) => {
    log += data;
  });
  await eventually(() => log.includes("Server listening") || server.nodeChildProcess.exitCode !== null);
  if (server.nodeChildProcess.exitCode !== null) throw new Error(`sshd did not start: ${log}`);
  return {
    bin,
    async close() {
      server.kill();
      await once(server.nodeChildProcess, "exit");
    },
  };
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
