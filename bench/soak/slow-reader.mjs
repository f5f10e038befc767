// Streams thoughts and tool output to a reader that keeps pausing: node slow-reader.mjs <bytes>
import { setTimeout as sleep } from "node:timers/promises";
import { custom, start } from "../../dist/index.js";
import { FLOOD_AGENT } from "../measure.mjs";

const PIECE = 10_000;
const turn = start(custom({ command: FLOOD_AGENT }), {
  prompt: `mixed ${Math.ceil(process.argv[2] / PIECE / 2)} ${PIECE}`,
});
let events = 0;
let bytes = 0;
for await (const event of turn.events) {
  bytes += (event.type === "thought" ? event.text : event.output)?.length ?? 0;
  // The long pause would let the agent get far ahead, if nothing held it back.
  if (++events % 10 === 0) await sleep(events === 10 ? 3000 : 1);
}
const { status } = await turn.wait();
console.log(JSON.stringify({ status, bytes, peakMb: process.resourceUsage().maxRSS / 1024 }));
