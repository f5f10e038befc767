// Cleans up after a host that died: reaper <marker> <temp folder>, with the lines of watchdog.ts on stdin.
import { text } from "node:stream/consumers";
import { removeScratch } from "./scratch.js";
import { ProcessTree } from "./tree.js";

const GRACE_MS = 1000;

const [marker, scratch] = process.argv.slice(2) as [string, string];
const members = (await text(process.stdin)).trimEnd().split("\n").at(-1) ?? "";
if (members !== "done") {
  await new ProcessTree(marker, members).terminate(GRACE_MS).finally(() => removeScratch(scratch));
}
