// Cleans up after a host that died: reaper <mark> <temp folder>, with the lines of watchdog.ts on stdin.
import { text } from "node:stream/consumers";
import { census } from "./census.js";
import { removeScratch } from "./scratch.js";
import { ProcessTree } from "./tree.js";

const GRACE_MS = 1000;

const [mark, scratch] = process.argv.slice(2) as [string, string];
const members = (await text(process.stdin)).trimEnd().split("\n").at(-1) ?? "";
if (members !== "done") {
  await census.terminate(new ProcessTree(mark, members), GRACE_MS).finally(() => removeScratch(scratch));
}
