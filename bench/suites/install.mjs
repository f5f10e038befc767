// Installing a zip shaped like Antigravity's for Linux: about 300 MB, which hold about 900 MB in two files.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { atMost, benchFile, CLI, compare, execute, scratchFolder, timesAsFast, withinTimes } from "../measure.mjs";

const SIZES = { "agy_acp_server.par": 770e6, localharness_external: 130e6 };
const SLOW_BYTES_PER_MS = 50e3;
const folder = scratchFolder();
const target = join(folder, "target");

// Copies of a real executable, so that it inflates at the speed of one, padded to compress about as well as Google's.
const program = readFileSync(benchFile(`../node_modules/@esbuild/${process.platform}-${process.arch}/bin/esbuild`));
const sample = Buffer.concat([program], Math.round(program.length * 1.2));
for (const [name, size] of Object.entries(SIZES)) {
  for (let left = size; left > 0; left -= sample.length) appendFileSync(join(folder, name), sample.subarray(0, left));
}
await execute(["zip", "-qm", "agy.zip", ...Object.keys(SIZES)], { cwd: folder });
const archive = readFileSync(join(folder, "agy.zip"));
const sha256 = createHash("sha256").update(archive).digest("hex");

const server = createServer(async (request, response) => {
  response.writeHead(200, { "content-length": archive.length });
  let due = performance.now();
  for (let sent = 0; sent < archive.length; sent += 2 ** 18) {
    if (request.url === "/slow.zip") {
      // Like a real link, it banks little time: a client that stops reading does not get it back.
      due = Math.max(due, performance.now() - 50) + 2 ** 18 / SLOW_BYTES_PER_MS;
      if (due > performance.now()) await sleep(due - performance.now());
    }
    if (!response.write(archive.subarray(sent, sent + 2 ** 18))) await once(response, "drain");
  }
  response.end();
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");
const urlOf = (link) => `http://127.0.0.1:${server.address().port}/${link}.zip`;

/** Times `work` alone, in an empty target folder, and then checks the sizes of what it left there. */
const timed = (sizes, work) => async () => {
  rmSync(target, { recursive: true, force: true });
  mkdirSync(target);
  const start = performance.now();
  const figures = await work();
  const ms = performance.now() - start;
  for (const [name, size] of Object.entries(sizes)) {
    if (statSync(join(target, name)).size !== size) throw new Error(`${name} came out wrong`);
  }
  return { ms, ...figures };
};

// Started from a shell that stays, as a peak of memory is inherited from the process that forks, and this one is large.
const REPORT_MEMORY = 'data:text/javascript,process.on("exit", () => console.log(process.resourceUsage().maxRSS))';
const MEASURED_NODE = ["sh", "-c", '"$@"; exit', "sh", process.execPath, "--import", REPORT_MEMORY];

async function ours(link) {
  const build = { archive: urlOf(link), cmd: "./agy_acp_server.par", sha256 };
  const entry = { id: "antigravity-acp", version: "1.0.0", distribution: { binary: { "linux-x86_64": build } } };
  const registry = join(folder, "agent.json");
  writeFileSync(registry, JSON.stringify(entry));
  const options = ["--registry", registry, "--dir", target, "--platform", "linux-x86_64", "--json"];
  const output = await execute([...MEASURED_NODE, CLI, "install", ...options]);
  return { "peak MB": (Number(output.split("\n")[1]) * 1024) / 1e6 };
}

const shell = async (script) => void (await execute(["sh", "-ec", script], { cwd: target }));
const curl = (link) => `curl -fsS --noproxy '*' -o agy.zip ${urlOf(link)}`;
const byHand = (link) => shell(`${curl(link)}; echo "${sha256}  agy.zip" | sha256sum -c; unzip -q agy.zip`);

const title = `Install a zip of ${Math.round(archive.length / 1e6)} MB that holds 900 MB`;
const BY_HAND = "curl, sha256sum, unzip";
await compare(
  `${title}, at 50 MB/s`,
  {
    "subagent install": timed(SIZES, () => ours("slow")),
    "the download alone": timed({ "agy.zip": archive.length }, () => shell(curl("slow"))),
    [BY_HAND]: timed(SIZES, () => byHand("slow")),
  },
  { runs: 3, warmups: 0, goals: [withinTimes(1.1, "the download alone"), atMost(200, "peak MB")] },
);
await compare(
  `${title}, on loopback`,
  { "subagent install": timed(SIZES, () => ours("fast")), [BY_HAND]: timed(SIZES, () => byHand("fast")) },
  { runs: 3, warmups: 0, goals: [timesAsFast(2, BY_HAND), atMost(200, "peak MB")] },
);

await timed(SIZES, () => ours("fast"))();
await compare(
  "Install when it is already up to date",
  { "subagent install": () => ours("fast"), "bare Node": () => execute([process.execPath, "-e", ""]) },
  { runs: 9 },
);
