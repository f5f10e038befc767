// What our extensions add to pi's start: from spawn to the answer to a first RPC command.
// Pi loads its extension machinery for any extension at all, so one that does nothing is shown too.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addsAtMost, benchFile, compare, scratchFolder } from "../measure.mjs";

const PI = benchFile("../e2e/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
if (!existsSync(PI)) throw new Error("Pi is not installed. Run `npm ci` in e2e/.");

const home = scratchFolder();
const empty = join(home, "empty.mjs");
writeFileSync(empty, "export default () => {};");
// Never called. Its name turns agy mode on, which is the slower start.
const mock = {
  baseUrl: "http://127.0.0.1:1/v1",
  api: "openai-completions",
  apiKey: "fake",
  models: [{ id: "gemini" }],
};
writeFileSync(join(home, "models.json"), JSON.stringify({ providers: { mock } }));

const starting = (args, expected) => async () => {
  const startedAt = performance.now();
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home, PI_CODING_AGENT_DIR: home, PI_OFFLINE: "1" };
  const pi = spawn(process.execPath, [PI, "--mode", "rpc", "--no-session", "--model", "mock/gemini", ...args], {
    cwd: home,
    env,
  });
  let output = "";
  let ms;
  pi.stdin.write('{"type":"get_commands"}\n');
  pi.stdout.on("data", (data) => {
    output += data;
    if (!output.includes('"command":"get_commands"')) return;
    ms ??= performance.now() - startedAt;
    pi.stdin.end();
  });
  await once(pi, "close");
  if (!expected.test(output)) throw new Error(`Pi did not start as expected:\n${output}`);
  return { ms };
};

await compare(
  "Starting pi",
  {
    "both extensions": starting(["-e", benchFile("..")], /agy mode \(gemini-only\).*"agy-stop"/s),
    "an empty extension": starting(["-e", empty], /"success":true/),
    "no extension": starting([], /"success":true/),
  },
  { runs: 21, goals: [addsAtMost(50, "an empty extension"), addsAtMost(50, "no extension")] },
);
