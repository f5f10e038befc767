// Two vendors review the same folder at once, and their findings are merged by place.
// Usage: parallel-review.ts [agent] [agent]
import { oneLine, run } from "acp-subagents";
import * as z from "zod";

const [first = "agy", second = "claude"] = process.argv.slice(2);
const prompt = "Review the code in this folder for bugs. Give each file's path relative to the folder.";
const schema = z.object({ findings: z.array(z.object({ file: z.string(), line: z.int(), problem: z.string() })) });

// With no `allow` they can only read. A run that fails resolves too, so one vendor's outage costs only its own review.
const reviews = await Promise.all([first, second].map((agent) => run(agent, { prompt, schema })));

const remarksByPlace = new Map<string, string[]>();
for (const { agent, output, error } of reviews) {
  if (error) console.error(`${agent} failed: ${error.message} ${error.hint}`);
  for (const { file, line, problem } of output?.findings ?? []) {
    const place = oneLine(`${file}:${line}`);
    remarksByPlace.set(place, [...(remarksByPlace.get(place) ?? []), `  ${agent}: ${oneLine(problem, 1000)}`]);
  }
}

// What both found comes first.
for (const [place, remarks] of [...remarksByPlace].sort(([, a], [, b]) => b.length - a.length)) {
  console.log([place, ...remarks].join("\n"));
}
if (reviews.some(({ status }) => status !== "success")) process.exitCode = 1;
