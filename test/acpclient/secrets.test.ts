import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { faults } from "acp-subagents/testing";
import * as fc from "fast-check";
import { Redactor } from "../../src/acpclient/outlet/redactor.js";
import { secretsIn } from "../../src/acpclient/outlet/secrets.js";
import { sandbox } from "../support/sandbox.js";
import { play, textsOf } from "../support/turns.js";

const KEY = "k3y-s3cr3t-0123456789";

test("a key reaches no event, result, error or recording", async () => {
  const record = join(sandbox().root, "wire.jsonl");
  const steps = [
    { stderr: `using ${KEY}` },
    { stdout: `banner ${KEY}\n` },
    { think: KEY },
    ...`The key is ${KEY}.`.match(/.{1,4}/g),
    { run: "printenv MY_API_KEY" },
    { run: `echo ${KEY}` },
    { tool: "Call", ask: false, input: { headers: ["Bearer mcp-s3cr3t-t0ken"] } },
    { error: { code: -32603, message: `bad key ${KEY}`, data: { details: "GET /?state=s3cr3t" } } },
  ];
  const { result, events } = await play(
    { steps, initialize: { agentCapabilities: { mcpCapabilities: { http: true } } } },
    {
      record,
      env: { MY_API_KEY: KEY },
      allow: { commands: ["printenv *"] },
      mcpServers: [{ name: "web", url: "http://127.0.0.1:9/", headers: { Authorization: "Bearer mcp-s3cr3t-t0ken" } }],
    },
  );
  assert.equal(result.text, "The key is k[redacted].");
  assert.match(result.error.message, /bad key \[redacted\]/);
  const recording = readFileSync(record, "utf8");
  assert.doesNotMatch(JSON.stringify([result, events]) + recording, /s3cr|cr3t|456789/);

  const [header, ...entries] = recording
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual([header.format, entries[0].from, entries[0].message.method], [1, "client", "initialize"]);
  assert.deepEqual(new Set(entries.map(({ from }) => from)), new Set(["client", "agent", "stdout", "stderr"]));
  assert.equal(statSync(record).mode & 0o777, 0o600);
});

for (const name of ["signInLink", "signInLinkOnStdout", "secretsOnStderr"]) {
  test(`${name} shows no secret`, async () => {
    const { result, events, agent } = await play(faults[name]);
    assert.equal(result.error?.code, name === "secretsOnStderr" ? undefined : "auth_required");
    assert.doesNotMatch(JSON.stringify([result, events]), /s3cr3t/);
    assert.match(JSON.stringify([result, events]), /redacted/);
    assert.deepEqual(agent.running(), []);
  });
}

test("ordinary words, paths and code stay as they are", async () => {
  const env = { DB_PASSWORD: "postgres", SSH_KEY: process.execPath, TOKEN_FILE: "secrets/token.txt" };
  const text = `postgres ${process.execPath} secrets/token.txt fetch("/cb?state=abc"); api_key = read_the_api_key()`;
  assert.equal((await play(text, { env })).result.text, text);
});

const HONEST = [
  [{}, "flask-proj-template-with-auth-and-db task-ant-colony-optimization-runner"],
  [{}, "sk-proj-template-with-auth-and-db ghp_settings_for_the_pages_site disk-proj-3f9a8b7c6d5e4f3a2b1c"],
  [{ ROUTING_KEY: "orders.eu.v2.paid", LOOKUP_KEY: "getUserByIdAndType" }, "orders.eu.v2.paid getUserByIdAndType"],
  [{ VAULT: "arn:aws:secretsmanager:eu:1:secret:prod-db-A1b2C3" }, "prod-db-A1b2C3"],
  [{}, "/cb?x=1&state=waiting_for_the_second_review"],
  [
    { SORT_KEY: "created_at", PARTITION_KEY: "tenant_id#2024", ISSUE_KEY: "PROJ-12345" },
    "created_at tenant_id#2024 PROJ-12345",
  ],
  [
    { CACHE_KEY: "deps-3f9a8b7c6d5e4f3a2b1c", KEY_PREFIX: "staging-eu-west" },
    "deps-3f9a8b7c6d5e4f3a2b1c staging-eu-west",
  ],
  [
    { TOKEN_ENDPOINT: "https://a.example/oauth2/v1", COOKIE_DOMAIN: "app.example.com" },
    "https://a.example/oauth2/v1 app.example.com",
  ],
  [
    { EOS_TOKEN: "<|endoftext|>", API_KEY: "your_api_key", TLS_SECRET: "my-tls-cert" },
    "<|endoftext|> your_api_key my-tls-cert",
  ],
  [{ TLS_PRIVATE_KEY: "certs/server1.key", PASSWORD_HASHER: "argon2id" }, "certs/server1.key argon2id"],
  [{ DB_PASSWORD: "shop_dev" }, "/srv/shop_dev/src/a.ts shop_dev_test my-shop_dev"],
  [
    { SIGNING_PRIVATE_KEY: "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC" },
    "-----BEGIN PRIVATE KEY-----",
  ],
] as const;

const CREDENTIALS = [
  ["DB_PASS", "hunter2"],
  ["SMTP_PASSWORD", "SuperSecret"],
  ["PGPASSWORD", "correct-horse-battery"],
  ["MYSQL_PWD", 'p"a\\ss w0rd!'],
  ["npm_config__authToken", "c0ffee00-1111-4222-8333-444455556666"],
  ["npm_config_//npm.example/:_auth", "dXNlcjpzM2NyM3Q1Njc4"],
  ["STRIPE_KEY", "rk_9fK2mQ7xL4pZ8vB1"],
  ["SECRET_KEY_BASE", "3f9a8b7c6d5e4f3a2b1c0d9e"],
  ["JDBC_URL", "t0p-w0rd", "jdbc:postgresql://db/app?user=app&password=$"],
  ["REDIS_URL", "r3d!s@pw", "redis://:r3d!s%40pw@cache:6379"],
  ["MIRROR", "9d8c7b6a5f4e3d2c1b0a", "https://$@git.example/a.git"],
  ["CONNECTION", "Adm1n#2026", "Server=db;User Id=sa;Password=$;"],
  ["JAVA_OPTS", "ch4ng3-m3", "-Xmx1g -Dkeystore.password=$"],
  ["APP_CONFIG", "z7Yq2Lm9Xc4V", '{"region":"eu","apiKey":"$"}'],
];

test("identifiers, paths and placeholders stay, whatever variable holds them", async () => {
  const env = Object.assign({}, ...HONEST.map(([variables]) => variables));
  const text = HONEST.map(([, words]) => words).join("\n");
  const steps = [{ write: "shop_dev/created_at.sql", content: text }, ...JSON.stringify(text).match(/.{1,5}/g)];
  const { result, events, cwd } = await play(steps, { env, allow: "edit", schema: { type: "string" } });
  assert.deepEqual([result.output, result.notices], [text, []]);
  const path = join(cwd, "shop_dev/created_at.sql");
  assert.deepEqual([result.changedFiles, events.find(({ diffs }) => diffs).diffs], [[path], [{ path, newText: text }]]);
});

test("a credential is hidden under any usual name, and inside a URL or other setting; the result says so", async () => {
  const env = Object.fromEntries(CREDENTIALS.map(([name, value, around = "$"]) => [name, around.replace("$", value)]));
  const values = [...CREDENTIALS.map(([, value]) => value), "mcp-4rg-s3cr3t"];
  const mcpServers = [{ name: "db", command: "db", args: ["--api-key", "mcp-4rg-s3cr3t"] }];
  const { result } = await play([values.join(" "), "\n", JSON.stringify(values)], { env, mcpServers });
  const masks = values.map(() => "[redacted]");
  assert.equal(result.answer, `${masks.join(" ")}\n${JSON.stringify(masks)}`);
  assert.match(result.notices.join(), /credential was replaced/);
});

test("a key that a shortened line, streamed output or late text cuts in two shows at most three characters", async () => {
  const delta = (outputDelta) => ({ update: { sessionUpdate: "tool_call_update", toolCallId: "t", outputDelta } });
  const steps = [
    { stderr: `${"x".repeat(4082)} ${KEY}` },
    ...["", ...`is ${KEY}!`.match(/.{1,5}/g)].map(delta),
    { error: { code: -32603, message: `${"x".repeat(986)} ${KEY}` } },
    ...`is ${KEY}!`.match(/.{1,5}/g),
  ];
  const { result, events } = await play(steps, { env: { MY_API_KEY: KEY } });
  assert.doesNotMatch(JSON.stringify([result, events]), /k3y-|cr3t/);
  assert.equal(textsOf(events, "tool_output").join(""), "is k3[redacted]!");
});

test("an error keeps its words where a label has no secret behind it", async () => {
  const message = "Bearer token is missing for /cb?code=404";
  assert.ok((await play([{ error: { code: -32603, message } }])).result.error.message.endsWith(message));
});

test("random keys are hidden under a doubtful name and behind a known prefix", async () => {
  const random = await fc.sample(fc.noBias(fc.uint8Array({ minLength: 30, maxLength: 30 })), {
    seed: 8,
    numRuns: 2000,
  });
  for (const bytes of random.map((array) => Buffer.from(array))) {
    for (const key of [bytes.toString("hex").slice(0, 32), bytes.toString("base64url").replace(/-$/, "a")]) {
      assert.equal(
        new Redactor(secretsIn({ SERVICE_KEY: key })).text(`${key} \\nAIza${key}.`).replace("AIza", ""),
        "[redacted] \\n[redacted].",
      );
      assert.equal(new Redactor([]).text(`sk-proj-${key}`), "[redacted]");
    }
  }
});

test("a vendor's key is withheld from another agent unless the caller passes it", async (t) => {
  Object.assign(process.env, { ANTHROPIC_API_KEY: KEY, GEMINI_API_KEY: KEY, HARMLESS: "1" });
  t.after(() => {
    for (const name of ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "HARMLESS"]) delete process.env[name];
  });
  const [{ env }] = (await play("ok", { env: { GEMINI_API_KEY: "passed" } })).agent.processes();
  assert.deepEqual([env.ANTHROPIC_API_KEY, env.GEMINI_API_KEY, env.HARMLESS], [undefined, "passed", "1"]);
});

test("however text is cut, no secret shows beyond its first three characters and nothing else is lost", async () => {
  const token = `AIza${"Q".repeat(35)}`;
  const words = fc.array(fc.constantFrom(KEY, token, "k3y-", "k3", "AIza", "k3y-s3cr3t", "é", "word"), {
    maxLength: 6,
  });
  const check = fc.property(words, fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (parts, sizes) => {
    const stream = new Redactor([KEY]).stream();
    const whole = parts.join(" ");
    let shown = "";
    for (let at = 0, turn = 0; at < whole.length; at += sizes[turn++ % sizes.length]) {
      shown += stream.push(whole.slice(at, at + sizes[turn % sizes.length]));
    }
    const expected = parts.map((part) => (part === KEY || part === token ? "\\w{0,3}\\[redacted\\]" : part));
    assert.match(shown + stream.flush(), new RegExp(`^${expected.join(" ")}$`));
  });
  await fc.assert(check, { seed: 6, numRuns: 3000 });
});
