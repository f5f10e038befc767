import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { agyFaults, faults, scriptedAgent } from "acp-subagents/testing";
import { OUTCOMES } from "../../bench/soak/outcomes.mjs";
import { faultTrial } from "../../bench/soak/trial.mjs";
import { eventually, ROOT, sandbox } from "../support/sandbox.js";
import { rawClient } from "./raw-client.js";

const ps = (field, pid) => Number(execFileSync("ps", ["-o", `${field}=`, "-p", String(pid)]));

async function afterOneTurn(t, script) {
  const agent = scriptedAgent(script);
  const client = rawClient(t, agent);
  await client.prompt((await client.open()).result.sessionId);
  return { agent, client, ...agent.processes()[0] };
}

describe("the faults bite a naive client", { concurrency: 3 }, () => {
  test("ignoresTerm outlasts EOF and SIGTERM", async (t) => {
    const { agent, client, pid } = await afterOneTurn(t, faults.ignoresTerm);
    client.child.stdin.end();
    client.child.kill();
    await eventually(() => agent.processes()[0].signals.length === 2);
    assert.deepEqual(agent.running(), [pid]);
  });

  test("underWrapper outlasts the process that the client started", async (t) => {
    const { agent, client, pid } = await afterOneTurn(t, faults.underWrapper);
    client.child.kill("SIGKILL");
    await client.exited;
    assert.deepEqual(agent.running(), [pid]);
  });

  for (const name of ["leavesChild", "childInOwnGroup", "childInOwnSession", "childWithoutEnv", "leavesDaemon"]) {
    test(`${name} leaves a process`, async (t) => {
      const { agent, client, pid, children } = await afterOneTurn(t, faults[name]);
      assert.equal(ps("pgid", children[0]) === ps("pgid", pid), name === "leavesChild");
      client.child.stdin.end();
      await client.exited;
      assert.deepEqual(agent.running(), children);
    });
  }

  test("grandchildHoldsPipes keeps stdout open until the grandchild dies", async (t) => {
    const { client, children } = await afterOneTurn(t, faults.grandchildHoldsPipes);
    await client.exited;
    assert.equal(client.child.stdout.readableEnded, false);
    process.kill(children[0]);
    await client.closed;
  });

  test("tempLitter leaves a folder", async (t) => {
    const { client } = await afterOneTurn(t, faults.tempLitter);
    assert.match(readdirSync(client.tmp).join(), /^_MEI/);
    execFileSync("chmod", ["-R", "u+w", client.tmp]);
  });

  test("lateUpdates speaks after its reply", async (t) => {
    const { client } = await afterOneTurn(t, faults.lateUpdates);
    await eventually(() => client.said().length > 0);
    assert.match(client.stdout, /end_turn.*agent_message_chunk/s);
  });

  test("ignoresCancel does not answer", async (t) => {
    const client = rawClient(t, scriptedAgent(faults.ignoresCancel));
    const { sessionId } = (await client.open()).result;
    void client.prompt(sessionId);
    await eventually(() => client.said().length > 0);
    client.cancel(sessionId);
    await client.open();
    assert.doesNotMatch(client.stdout, /stopReason/);
  });

  test("a client that picks the first option grants for ever", async (t) => {
    const { answers } = await afterOneTurn(t, faults.editOutsideCwd);
    assert.equal(answers[0].choice, "allow_always");
  });
});

describe("each fault ends as the soak expects, and leaves nothing", { concurrency: 4 }, () => {
  for (const fault of Object.keys(faults)) {
    test(fault, async () => {
      const { misses } = await faultTrial({ fault, entry: "start", reader: "all", upset: "none" }, sandbox().root);
      assert.deepEqual(misses, []);
    });
  }
});

test("the manual lists every fault, with the outcome that it has", () => {
  const rows = readFileSync(join(ROOT, "docs/testing.md"), "utf8").split("\n");
  for (const name of Object.keys(faults)) {
    const row = rows.find((one) => one.startsWith("|") && one.split("|")[1].includes(`\`${name}\``));
    assert.ok(row?.split("|")[3].includes(OUTCOMES[name].code ?? "success"), name);
  }
  for (const name of Object.keys(agyFaults))
    assert.ok(
      rows.some((row) => row.includes(`\`${name}\``)),
      name,
    );
});
