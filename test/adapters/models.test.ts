import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { agy, run } from "acp-subagents";
import { agyServer } from "acp-subagents/testing";
import * as fc from "fast-check";
import { EFFORT_LEVELS, matchEffort } from "../../src/adapters/shared/effort.js";
import { matchModel } from "../../src/adapters/shared/models.js";
import { sandbox } from "../support/sandbox.js";

const choices = (labels) => Object.entries<string>(labels).map(([id, label]) => ({ id, label: label || id }));
const tiers = (id, label, levels = ["high", "medium", "low"]) =>
  Object.fromEntries(levels.map((level) => [`${id}-${level}`, `${label} (${level})`]));

const TIERED = choices({
  ...tiers("gemini-3.8-flash", "Gemini 3.8 Flash"),
  ...tiers("gemini-3.10-flash", "Gemini 3.10 Flash"),
  "gemini-pro-agent": "Gemini 3.1 Pro (High)",
  "gemini-3.1-pro-low": "Gemini 3.1 Pro (Low)",
  ...tiers("gemini-4-argon", "Gemini 4 Argon"),
  "gemini-pro-orchestrator-g1-pro": "Orchestrator (Argon)",
  ...tiers("claude-opus-5-5", "Claude Opus 5.5"),
  "claude-opus-4-6-thinking": "Claude Opus 4.6 (Thinking)",
  "claude-sonnet-4-6": "Claude Sonnet 4.6 (Thinking)",
  "gpt-oss-120b-medium": "GPT-OSS 120B (Medium)",
});
const BARE = choices({
  auto: "Auto",
  "gemini-3.1-pro-preview-customtools": "gemini-3.1-pro-preview",
  "gemini-2.5-pro": "",
  "gemini-3-flash-preview": "",
  "gemini-3.8-flash": "",
  "gemini-4-flash-lite": "",
  "glm-5p3-flash[reasoning=high]": "glm-5p3-flash",
  "claude-sonnet-5-5[context=300k,effort=high]": "claude-sonnet-5-5",
  "claude-sonnet-4-20250514": "",
  "gpt-5.1-codex": "",
  "gpt-5.1-codex-max": "",
});

describe("model aliases", () => {
  for (const [model, effort, id] of [
    ["flash", undefined, "gemini-3.10-flash-medium"],
    ["gemini", undefined, "gemini-3.10-flash-medium"],
    ["pro", undefined, "gemini-pro-agent"],
    [" Flash HIGH ", undefined, "gemini-3.10-flash-high"],
    ["flash high", "low", "gemini-3.10-flash-low"],
    ["3.8 flash", undefined, "gemini-3.8-flash-medium"],
    ["3.1 pro", undefined, "gemini-pro-agent"],
    ["gemini-3.1-pro-high", undefined, "gemini-pro-agent"],
    ["pro", "medium", "gemini-pro-agent"],
    ["pro", "minimal", "gemini-3.1-pro-low"],
    ["gemini-pro-agent", "low", "gemini-3.1-pro-low"],
    ["gemini-4-argon", undefined, "gemini-4-argon-medium"],
    ["opus", "max", "claude-opus-5-5-high"],
    ["opus 4.6", undefined, "claude-opus-4-6-thinking"],
    ["sonnet", undefined, "claude-sonnet-4-6"],
    ["Gemini 3.8 Flash (Low)", undefined, "gemini-3.8-flash-low"],
    ["gemini-pro-orchestrator-g1-pro", undefined, "gemini-pro-orchestrator-g1-pro"],
    ["2.5 pro", undefined, undefined],
    ["3 flash", undefined, undefined],
    ["claude flash", undefined, undefined],
    ["fla", undefined, undefined],
    ["high", undefined, undefined],
    ["4", undefined, undefined],
  ]) {
    test(`${model}${effort ? ` at ${effort}` : ""} is ${id ?? "no model"}`, () => {
      assert.deepEqual(matchModel({ model: model as string, effort }, TIERED), id && { id });
    });
  }

  test("where ids carry no level, the effort is left to be set", () => {
    const match = (model, effort?) => matchModel({ model, effort }, BARE);
    assert.deepEqual(match("flash"), { id: "gemini-3.8-flash", defaultEffort: "medium" });
    assert.deepEqual(match("pro"), { id: "gemini-3.1-pro-preview-customtools", defaultEffort: "high" });
    assert.deepEqual(match("2.5 pro low"), { id: "gemini-2.5-pro", effort: "low" });
    assert.deepEqual(match("gemini-3.8-flash-low"), { id: "gemini-3.8-flash", effort: "low" });
    assert.equal(match("flash lite")?.id, "gemini-4-flash-lite");
    assert.equal(match("sonnet")?.id, "claude-sonnet-5-5[context=300k,effort=high]");
    assert.deepEqual(match("codex max", "high"), { id: "gpt-5.1-codex-max", effort: "high" });
  });

  test("an effort among an id's settings counts as its level", () => {
    const offered = choices({ "opus-5[fast=false,effort=high]": "opus-5", "opus-5[fast=false,effort=low]": "opus-5" });
    assert.deepEqual(matchModel({ model: "opus", effort: "low" }, offered), { id: "opus-5[fast=false,effort=low]" });
    assert.deepEqual(matchModel({ model: "opus-5 low" }, offered), { id: "opus-5[fast=false,effort=low]" });
    assert.equal(matchModel({ model: "sonnet low" }, BARE)?.effort, "low");
  });

  test("a provider's prefix need not be typed", () => {
    const offered = choices({
      "anthropic/claude-sonnet-4-6": "Anthropic/Claude Sonnet 4.6",
      "anthropic/claude-sonnet-5-5": "Anthropic/Claude Sonnet 5.5",
      "openrouter/anthropic/claude-sonnet-5-5": "",
    });
    const idOf = (model) => matchModel({ model }, offered)?.id;
    assert.deepEqual(
      ["sonnet", "claude-sonnet-4-6", "anthropic/sonnet"].map(idOf),
      [1, 0, 1].map((at) => offered[at].id),
    );
  });

  test("a name with no version beats the numbered ones", () => {
    const offered = [...BARE, ...choices({ "gemini-flash-latest": "" })];
    assert.equal(matchModel({ model: "flash" }, offered)?.id, "gemini-flash-latest");
  });

  test("any text gives an offered model or none, and every id gives itself", async () => {
    const offers = fc.array(fc.record({ id: fc.string({ minLength: 1 }), label: fc.string() }));
    const property = fc.property(offers, fc.string(), (extra, model) => {
      const offered = [...TIERED, ...extra];
      const match = matchModel({ model }, offered);
      assert.ok(!match || offered.some(({ id }) => id === match.id));
      for (const { id } of extra) assert.equal(matchModel({ model: id }, offered)?.id, id);
    });
    await fc.assert(property, { seed: 1 });
  });

  test("the newest version wins, in any order", async () => {
    const versions = fc.uniqueArray(fc.nat(400), { minLength: 1 });
    const idOf = (n) => `gemini-${Math.floor(n / 20)}.${n % 20}-flash`;
    const property = fc.property(versions, (numbers) => {
      const offered = numbers.map((n) => ({ id: idOf(n), label: idOf(n) }));
      assert.equal(matchModel({ model: "flash" }, offered)?.id, idOf(Math.max(...numbers)));
    });
    await fc.assert(property, { seed: 1 });
  });

  for (const [version, model, effort] of [
    ["1.3.0", "gemini-pro-agent", undefined],
    ["1.5.0", "gemini-3.1-pro", "high"],
  ] as const) {
    test(`\`pro\` reaches Antigravity ${version} at high effort`, async () => {
      const server = agyServer({ version });
      const env = server.signIn(version === "1.3.0" ? "oauth-personal" : "gemini-api-key");
      const result = await run(agy({ binary: server.binary }), { prompt: "x", model: "pro", cwd: sandbox().cwd, env });
      const values = server.received("session/set_config_option").map(({ params }) => params.value);
      assert.deepEqual([result.model, ...values], [model, model, ...(effort ? [effort] : [])]);
    });
  }
});

describe("effort", () => {
  test("the nearest level is taken, ties upward", async () => {
    const levels = fc.shuffledSubarray(EFFORT_LEVELS, { minLength: 1 });
    const property = fc.property(levels, fc.nat(EFFORT_LEVELS.length - 1), (offered, rank) => {
      const outward = EFFORT_LEVELS.flatMap((_, step) => [EFFORT_LEVELS[rank + step], EFFORT_LEVELS[rank - step]]);
      const options = ["default", ...offered].map((id) => ({ id, label: id }));
      assert.equal(
        matchEffort(EFFORT_LEVELS[rank], options),
        outward.find((level) => offered.includes(level)),
      );
    });
    await fc.assert(property, { seed: 1 });
  });

  test("a word that is no level matches only itself", () => {
    const offered = choices({ low: "Low", persistent: "Persistent" });
    assert.deepEqual([matchEffort("Persistent", offered), matchEffort("hard", offered)], ["persistent", undefined]);
  });
});
