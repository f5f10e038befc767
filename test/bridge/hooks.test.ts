// Both hooks, as agy starts them. That of Windows runs here over a Unix socket.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { openFifoChannel } from "../../src/bridge/hooks/fifo-channel.js";
import { openPipeChannel } from "../../src/bridge/hooks/pipe-channel.js";
import { ROOT, sandbox } from "../support/sandbox.js";

const HOOKS = {
  async shell(root, decide) {
    const channel = await openFifoChannel(root, decide);
    mkdirSync(join(root, ".agents"));
    writeFileSync(join(root, ".agents/hook.sh"), channel.files["hook.sh"]);
    return { channel, command: ["/bin/sh", "-c", channel.command] };
  },
  async node(root, decide) {
    const channel = await openPipeChannel(join(root, "pipe"), decide);
    return { channel, command: [process.execPath, join(ROOT, "dist/programs/agy-hook.js"), join(root, "pipe")] };
  },
};

for (const [kind, open] of Object.entries(HOOKS)) {
  test(`the ${kind} hook gives each of several calls its own verdict, and prints a denial on any fault`, async () => {
    const root = join(sandbox().root, "it's $(odd)");
    mkdirSync(root);
    const { channel, command } = await open(root, async ({ name, args }) => {
      if (name === "throws") throw new Error("broken");
      return name === "garbled" ? {} : { decision: "allow", overwrite: args };
    });
    const hook = async (input) => JSON.parse((await execa(command[0], command.slice(1), { input })).stdout);
    const call = (name, args = {}) =>
      hook(JSON.stringify({ conversationId: "c", stepIdx: 1, toolCall: { name, args } }, null, 1));
    try {
      const texts = ["a", "%s \\n $(x) 'é'\n", "z".repeat(100_000)];
      const verdicts = await Promise.all(texts.map((text) => call("echo", { text })));
      assert.deepEqual(
        verdicts,
        texts.map((text) => ({ decision: "allow", overwrite: { text } })),
      );

      const faults = await Promise.all([call("throws"), call("garbled"), hook("{"), hook("{}"), hook("")]);
      assert.deepEqual(
        faults.map(({ decision }) => decision),
        Array(5).fill("deny"),
      );
      if (kind === "shell") assert.deepEqual(readdirSync(join(root, "gate")), ["bell"]);
    } finally {
      channel.close();
    }
    rmSync(join(root, "gate"), { recursive: true, force: true });
    assert.equal((await call("echo")).decision, "deny");
  });
}
