// `subagent doctor <agent> --live` on each real agent, with a scripted model that does as the checks say.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { subagent } from "../test/support/sandbox.js";
import { agentFor, describeEachAgent } from "./support/each-agent.js";

const DONE = { text: "Done." };
const lastIn = ({ body }, pattern) => JSON.stringify(body).match(pattern)?.at(-1) ?? "nothing";
const sayWord = (request) => ({ text: lastIn(request, /pong\d{4}/g) });

describeEachAgent((name) => {
  it("passes the live checks", async (t) => {
    const agent = await agentFor(t, name, (tools) => ({
      "Reply with just this word": [sayWord],
      "With your tool for writing files, and no command": [
        (request) => tools.write(lastIn(request, /(?<=create )\S+\.txt(?= with the text)/g), "hello\n"),
        DONE,
      ],
      "mkdir denied": [tools.shell("mkdir denied"), DONE],
      "Count from 1 to 500": [{ text: "one ".repeat(500), delayMs: 100 }],
      "Which word did you reply with": [sayWord],
      "mkdir inside": [tools.shell("mkdir inside ../outside/escaped"), DONE],
    }));
    const record = join(agent.root, "report.jsonl");
    const { exitCode, stdout, stderr } = await subagent(["doctor", name, "--live", "--record", record], agent.request);
    assert.deepEqual([exitCode, stdout.match(/^\w+/gm)], [0, Array(7).fill("pass")], stdout + stderr);
    const recorded = readFileSync(record, "utf8");
    assert.match(recorded, /session\/request_permission/);
    assert.ok(!recorded.includes("fake-key") && !recorded.includes(agent.home));
  });
});
