import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { eventually, ROOT, sandbox } from "../../../test/support/sandbox.js";
import { call, startModel } from "./model.js";
import { unpackedPackage } from "./package.js";

export const PI_PACKAGE = join(ROOT, "e2e/node_modules/@earendil-works/pi-coding-agent");
export const PI = join(PI_PACKAGE, "dist/bundle/cli.js");
export const PACKAGE = await unpackedPackage();

/** One of the extensions in e2e/pi/extensions, as arguments for pi. */
export const extension = (name) => ["-e", join(ROOT, "e2e/pi/extensions", `${name}.js`)];

/** A user's machine, with pi, a scripted model and our package. */
export async function machine(t, { settings = {}, env = {} } = {}) {
  const box = sandbox();
  const { requests, provider } = await startModel();
  const agentDir = join(box.home, ".pi/agent");
  const write = (path, content) => {
    mkdirSync(dirname(resolve(box.cwd, path)), { recursive: true });
    writeFileSync(resolve(box.cwd, path), content?.constructor === Object ? JSON.stringify(content) : content);
  };
  const read = (path) =>
    existsSync(resolve(box.cwd, path)) ? readFileSync(resolve(box.cwd, path), "utf8") : undefined;
  write(join(agentDir, "models.json"), { providers: { mock: provider } });
  const defaults = { defaultProvider: "mock", defaultModel: "gemini-mock", retry: { enabled: false } };
  write(join(agentDir, "settings.json"), { ...defaults, packages: [PACKAGE], ...settings });
  const variables = { ...box.env, PI_OFFLINE: "1", ...env };
  const spawn = (args, options = {}) => {
    const common = { cwd: box.cwd, env: variables, reject: false, timeout: 120_000 };
    const child = execa(process.execPath, [PI, ...args], { ...common, ...options });
    t.after(async () => {
      child.kill();
      await child;
    });
    return child;
  };
  return {
    ...box,
    env: variables,
    agentDir,
    requests,
    write,
    read,
    spawn,
    /** `pi -p`, which must succeed. */
    async print(...args) {
      const { stdout, stderr, exitCode } = await spawn(["-p", ...args], { input: "" });
      assert.equal(exitCode, 0, String(stderr));
      assert.doesNotMatch(String(stderr), /Extension error/);
      return { stdout: String(stdout), stderr: String(stderr), heard: requests.at(-1)?.heard ?? [] };
    },
    rpc: (...args) => rpcClient(spawn(["--mode", "rpc", ...args], { buffer: { stdout: false } }), requests),
  };
}

const textOf = (result) => result.content.map((part) => part.text).join("");

function rpcClient(child, requests) {
  const events: any[] = [];
  const dialogs: any[] = [];
  const answers: (string | undefined)[] = [];
  const write = (frame) => child.stdin.write(`${JSON.stringify(frame)}\n`);
  let partial = "";
  child.stdout.setEncoding("utf8").on("data", (data) => {
    const lines = (partial + data).split("\n");
    partial = lines.pop() as string;
    for (const event of lines.map((line) => JSON.parse(line))) {
      events.push(event);
      if (event.method !== "select" && event.method !== "input") continue;
      dialogs.push(event);
      if (answers.length === 0) continue;
      const value = answers.shift();
      write({
        type: "extension_ui_response",
        id: event.id,
        ...(value === undefined ? { cancelled: true } : { value }),
      });
    }
  });
  let sent = 0;
  const client = {
    child,
    events,
    dialogs,
    /** Answers the next dialogs; `undefined` dismisses one. */
    willAnswer: (...values) => answers.push(...values),
    seen: (matches, from = 0) => eventually(() => events.slice(from).find(matches), 60_000),
    async send(type, fields = {}) {
      const id = String(++sent);
      write({ id, type, ...fields });
      const response = await client.seen((event) => event.type === "response" && event.id === id);
      assert.ok(response.success, response.error);
      return response.data;
    },
    /** Sends a prompt or a command, and resolves with its events once pi has settled. */
    async prompt(message) {
      const from = events.length;
      const { disposition } = await client.send("prompt", { message, streamingBehavior: "followUp" });
      if (disposition !== "handled") await client.seen(({ type }) => type === "agent_settled", from);
      assert.deepEqual(
        events.filter(({ type }) => type === "extension_error"),
        [],
      );
      return events.slice(from);
    },
    /** Runs a slash command, and resolves with what it told the user. */
    async command(line) {
      const notes = (await client.prompt(line)).filter(({ method }) => method === "notify");
      return notes.map(({ message }) => message).join("\n");
    },
    /** Has the model call a tool. */
    async tool(name, args) {
      const seen = await client.prompt(call(name, args));
      const { result, isError } = seen.find((event) => event.type === "tool_execution_end" && !event.parentToolCallId);
      return { ...result, isError, text: textOf(result), events: seen };
    },
    /** Waits until the model has been sent such a message and pi is idle again. */
    async heard(pattern) {
      const message = await eventually(() => requests.at(-1)?.heard.find((text) => pattern.test(text)), 60_000);
      await eventually(async () => !(await client.send("get_state")).isStreaming);
      return message;
    },
    /** Prompts once more, and counts such messages in all that the model is sent. */
    async timesHeard(pattern) {
      await client.prompt("anything new?");
      return requests.at(-1).heard.filter((text) => pattern.test(text)).length;
    },
    status: (key) => events.findLast((event) => event.method === "setStatus" && event.statusKey === key)?.statusText,
    async quit() {
      child.stdin.end();
      const { exitCode, stderr } = await child;
      assert.equal(exitCode, 0, stderr);
    },
  };
  return client;
}
