import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { run } from "../dist/index.js";
import { REAL_AGENTS, realAgent } from "./support/real-agent.js";
import { TRAITS } from "./support/traits.js";

const schema = z.object({ severity: z.enum(["low", "high"]), files: z.array(z.string()) });
const RIGHT = 'Sorry.\n```json\n{"severity": "high", "files": ["a.ts"]}\n```';
const WRONG = '{"severity": "terrible", "files": []}';

for (const name of REAL_AGENTS) {
  test(`${name}: a wrong answer is corrected, or fails as bad_output`, async (t) => {
    // The model mends its answer only if both its first try and the reason have reached it.
    const toldWhy = ({ body }) =>
      ["terrible", "/severity: Invalid option"].every((s) => JSON.stringify(body).includes(s));
    const agent = await realAgent(name, () => ({
      learns: [(request) => ({ text: toldWhy(request) ? RIGHT : WRONG })],
      stubborn: [{ text: WRONG }],
    }));
    t.after(agent.close);

    const mended = await run(name, { ...agent.request, prompt: "[[learns]]", schema });
    assert.deepEqual([mended.error, mended.output], [undefined, { severity: "high", files: ["a.ts"] }]);
    assert.equal(mended.text, WRONG + RIGHT);
    // Claude also counts its calls for a title.
    const tokens = TRAITS[name].usage === "none" ? undefined : 10;
    assert.ok(name === "claude" ? mended.usage.outputTokens >= 10 : mended.usage?.outputTokens === tokens);

    const jsonSchema = JSON.parse(JSON.stringify(z.toJSONSchema(schema)));
    const failed = await run(name, { ...agent.request, prompt: "[[stubborn]]", schema: jsonSchema, schemaRetries: 1 });
    assert.deepEqual([failed.error?.code, failed.answer, failed.output], ["bad_output", WRONG, undefined]);
    assert.equal(failed.text, WRONG + WRONG);
  });
}
