import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { login } from "acp-subagents";
import { agyServer } from "acp-subagents/testing";
import { sandbox, subagent } from "../../support/sandbox.js";

/** A throw-away HOME with the stand-in server in place, and with this text, if any, as its settings.json. */
export function profile(settings?, script = {}) {
  const [box, server] = [sandbox(), agyServer({ steps: "Hello", ...script })];
  const file = join(box.home, ".gemini", "antigravity-acp", "settings.json");
  mkdirSync(dirname(file), { recursive: true });
  if (settings !== undefined) writeFileSync(file, settings);
  const env = { ...box.env, PI_ACP_AGY_CMD: server.binary };
  return {
    ...box,
    env,
    server,
    file,
    settings: () => (existsSync(file) ? readFileSync(file, "utf8") : undefined),
    login: (options = {}) => login("agy", { ...options, env: { ...env, ...options.env } }),
    cli: (args, options = {}) => subagent(args, { cwd: box.cwd, ...options, env: { ...env, ...options.env } }),
  };
}
