// agy's PreToolUse hook on Windows: agy-hook <pipe>. It passes the call on stdin to the bridge and prints the verdict.
// It starts once for every tool call, so it imports nothing. agy takes silence for consent, so every path prints.
const { readFileSync, writeSync } = process.getBuiltinModule("node:fs");
const { connect } = process.getBuiltinModule("node:net");

function answer(verdict: string): never {
  const bytes = Buffer.from(verdict);
  for (let written = 0; written < bytes.length;) written += writeSync(1, bytes, written);
  process.exit(0);
}

function deny(cause: unknown): never {
  answer(JSON.stringify({ decision: "deny", reason: `The approval bridge gave no answer (${cause}).` }));
}

process.on("uncaughtException", deny);
const call = JSON.stringify(JSON.parse(readFileSync(0, "utf8")));
let reply = "";
connect(process.argv[2] as string)
  .setEncoding("utf8")
  .on("data", (text: string) => {
    reply += text;
  })
  .on("close", () => (/^\{"decision":"(allow|deny)".*\n$/s.test(reply) ? answer(reply) : deny("connection closed")))
  .write(`${call}\n`);
