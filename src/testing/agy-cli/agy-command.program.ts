import { text } from "node:stream/consumers";
import { startRuntime } from "../agent/runtime.js";
import { Invocation, MODELS, quit, write } from "./invocation.js";

const agy = new Invocation(await startRuntime());

if (agy.flag("version")) {
  write(1, `${agy.version}\n`);
} else if (agy.subcommand === "acp" && agy.since("1.5.0")) {
  await (await import("./native.js")).serveAcp(agy);
} else if (agy.subcommand === "models") {
  if (!agy.since("1.1.23")) await text(process.stdin);
  if (agy.script.signedOut && !agy.printsWithKey) {
    quit(1, "Error: Please sign in to view available models. Launch the CLI without arguments to sign in.");
  }
  write(2, "Fetching available models...\n");
  for (const [slug, label] of Object.entries(MODELS)) write(1, `${slug}\t${label}\n`);
} else if (agy.subcommand !== undefined) {
  quit(2, `Error: unexpected argument "${agy.subcommand}"`);
} else if (
  agy.flag("print") === "/hooks" &&
  agy.flag("output-format") === "json" &&
  !agy.flag("disable-slash-commands")
) {
  (await import("./print-mode.js")).listHooks(agy);
} else if (
  !agy.flag("print") &&
  agy.flag("input-format") === "stream-json" &&
  agy.flag("output-format") === "stream-json"
) {
  await (await import("./print-mode.js")).serveStdin(agy);
} else {
  quit(2, "The stand-in plays --version, models, acp, -p /hooks and a stream-json session, and nothing else.");
}
