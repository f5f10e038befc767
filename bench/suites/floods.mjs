// One turn of many updates, each read from the client's own event stream.
import { everyClient } from "../clients.mjs";
import { compare, timesAsFast, withinTimes } from "../measure.mjs";

const figures = ({ turnMs, peakMb }) => ({ ms: turnMs, peakMb });
const goals = [timesAsFast(4, "sdk"), withinTimes(2, "floor"), withinTimes(0.6, "acpx", "peakMb")];

await compare("Text flood: 200,000 chunks of 40 characters", everyClient("text 200000 40", 200_000, figures), {
  goals,
  warmups: 0,
});
await compare(
  "Tool flood: 5,000 calls with 2,000 characters of output",
  everyClient("tools 5000 2000", 10_001, figures),
  { goals, warmups: 0 },
);
