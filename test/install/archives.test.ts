import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import * as fc from "fast-check";
import { eventually } from "../support/sandbox.js";
import { noise, sha256, tarGz, zip } from "./support/archives.js";
import { filesIn, send, site, snapshot, toolZip } from "./support/registry.js";

const TOOL = { path: "tool", data: "one" };
const FORMATS = { "tool.zip": zip, "tool.tar.gz": tarGz };
const isExecutable = (file) => (statSync(file).mode & 0o111) === 0o111;
const fixture = (file) => readFileSync(new URL(`fixtures/${file}`, import.meta.url));

// Made with Info-ZIP (-fz, -z), with Python's zipfile through a pipe, and with GNU tar.
for (const file of ["zip64.zip", "streamed.zip", "commented.zip", "plain.tar.bz2"]) {
  test(`${file} installs with its modes and links, and runs`, async (t) => {
    const here = await site(t);
    here.offer(fixture(file), { file, cmd: "./bin/tool", args: ["acp"] });
    const { command } = await here.install();
    assert.equal((await execa(command[0], command.slice(1))).stdout, "packed acp");
    assert.equal(filesIn(here.folder())["bin/link"], "-> ../lib/data.txt");
    assert.match(readFileSync(join(here.folder(), "bin/link"), "utf8"), /^1\n2\n[\d\n]+300\n$/);
    assert.equal(isExecutable(join(here.folder(), "lib/data.txt")), false);
  });
}

test("a bare program is saved under the entry's cmd", async (t) => {
  const here = await site(t);
  here.offer(Buffer.from("#!/bin/sh\necho bare\n"), { file: "tool-1.2-linux-x64" });
  assert.equal((await execa((await here.install()).command[0])).stdout, "bare");
});

test("a tar keeps hard links and empty folders, and drops set-user-id", async (t) => {
  const here = await site(t);
  const entries = [{ path: "./" }, { ...TOOL, mode: 0o4777 }, { path: "same", type: "Link", link: "./tool" }];
  here.offer(tarGz([...entries, { path: "empty/" }, { path: "blank" }]), { file: "tool.tgz" });
  await here.install();
  assert.deepEqual(filesIn(here.folder()), { tool: "one", same: "one", "empty/": "", blank: "" });
  assert.equal(statSync(join(here.folder(), "same")).mode & 0o7777, 0o755);
});

test("a zip made on Windows, with backslashes and no mode bits, gives executable files", async (t) => {
  const here = await site(t);
  const entries = ["dist\\tool.cmd", "dist\\node"].map((path) => ({ path, data: path, mode: 0 }));
  here.offer(zip(entries), { cmd: "./dist\\tool.cmd" });
  assert.deepEqual((await here.install()).command, [join(here.folder(), "dist", "tool.cmd")]);
  assert.ok(isExecutable(join(here.folder(), "dist", "node")));
});

test("a streamed zip of many small entries comes out whole", async (t) => {
  const here = await site(t);
  const entries = [TOOL, ...Array.from({ length: 100 }, (_, n) => ({ path: `file${n}`, data: `text ${n}` }))];
  here.offer(zip(entries.map((entry) => ({ ...entry, streamed: true }))));
  await here.install();
  assert.deepEqual(filesIn(here.folder()), Object.fromEntries(entries.map(({ path, data }) => [path, data])));
});

test("any mix of small, large, stored and streamed zip entries comes out exact", async (t) => {
  const here = await site(t);
  const size = fc.oneof(fc.nat(300), fc.constantFrom(2 ** 20 - 35, 2 ** 20, 2 ** 21 + 1));
  const entry = fc.record({
    size,
    stored: fc.boolean(),
    streamed: fc.boolean(),
    fill: fc.constantFrom("PK\x03\x04", ""),
  });
  const property = fc.property(fc.array(entry, { maxLength: 7 }), async (shapes) => {
    const entries = shapes.map(({ size, fill, ...shape }, n) => ({
      ...shape,
      path: `dir/${n}é`,
      data: fill ? Buffer.alloc(size, fill) : noise(size, String(n)),
    }));
    here.offer(zip([...entries, TOOL]));
    await here.install({ force: true });
    assert.equal(Object.keys(filesIn(here.folder())).length, entries.length + 1);
    for (const { path, data } of entries) assert.equal(sha256(readFileSync(join(here.folder(), path))), sha256(data));
  });
  await fc.assert(property, { seed: 4, numRuns: 15 });
});

for (const [file, pack] of Object.entries(FORMATS)) {
  test(`${file} is unpacked while it downloads, under no name of its own`, async (t) => {
    const here = await site(t);
    const bytes = pack([{ path: "tool", data: noise(6e6) }]);
    here.offer(bytes, { file, serve: (request, response) => send(request, response, bytes, { until: 5e6 }) });
    const stop = new AbortController();
    const outcome = assert.rejects(here.install({ signal: stop.signal }), { code: "cancelled" });
    const paths = () => (existsSync(here.folder()) ? readdirSync(here.folder(), { recursive: true }) : []);
    await eventually(() => paths().some((path) => /blobs.\d/.test(path) && statSync(join(here.folder(), path)).size));
    assert.deepEqual(
      paths().filter((path) => path.endsWith("tool")),
      [],
    );
    stop.abort();
    await outcome;
    assert.equal(existsSync(here.folder()), false);
  });

  test(`${file}: entries that leave the folder are refused, and nothing is written`, async (t) => {
    const here = await site(t);
    const outside = join(here.root, "project");
    const cases = [
      [[{ path: "../../../x", data: "x" }], /leaves the folder/],
      [[{ path: "a\\..\\..\\x", data: "x" }], /leaves the folder/],
      [[{ path: join(outside, "x"), data: "x" }], /leaves the folder/],
      [[{ path: "C:/x", data: "x" }], /leaves the folder/],
      [[{ path: "out", link: outside }], /links out of the folder/],
      [[{ path: "a/out", link: "../.." }], /links out of the folder/],
      [
        [
          { path: "a/up", link: ".." },
          { path: "out", link: "a/up/.." },
        ],
        /links out of the folder/,
      ],
      [
        [
          { path: "a/up", link: ".." },
          { path: "a/up/out", link: ".." },
        ],
        /lies under a link/,
      ],
      [[{ path: ".subagent-install.json", data: "{}" }], /reserves/],
    ];
    for (const [entries, message] of cases) {
      here.offer(pack([TOOL, ...entries]), { file });
      await assert.rejects(here.install(), { code: "install_failed", message });
      assert.deepEqual(Object.keys(snapshot(here.root)).sort(), ["home/.pi-go/acp/", "project/", "tmp/"]);
    }
  });

  test(`${file}: an entry that claims gigabytes is refused`, async (t) => {
    const here = await site(t);
    here.offer(pack([{ ...TOOL, claim: { size: 3e9 } }]), { file });
    await assert.rejects(here.install(), { code: "too_large", message: /unpacks to more than 256 MB/ });
  });
}

test("a tar's devices, and hard links to files outside, are refused", async (t) => {
  const here = await site(t);
  here.offer(tarGz([TOOL, { path: "pipe", type: "FIFO" }]), { file: "tool.tgz" });
  await assert.rejects(here.install(), { message: /pipe is a FIFO/ });
  here.offer(tarGz([TOOL, { path: "hard", type: "Link", link: "../../x" }]), { file: "tool.tgz" });
  await assert.rejects(here.install(), { message: /links to no file of the archive/ });
});

test("a zip that inflates past its claim, or past the limit with no claim, is stopped", async (t) => {
  const here = await site(t);
  here.offer(zip([{ path: "tool", data: Buffer.alloc(8e6), claim: { size: 2e6 } }]));
  await assert.rejects(here.install(), { code: "install_failed", message: /larger than it claims/ });
  here.offer(zip([{ path: "tool", data: Buffer.alloc(3e8), streamed: true, claim: { size: 1 } }]));
  await assert.rejects(here.install(), { code: "too_large" });
  assert.equal(existsSync(here.folder()), false);
});

test("a file that is not what its name says is explained", async (t) => {
  const here = await site(t);
  const page = Buffer.from("<html>Sign in to the network</html>");
  const cases = [
    [page, "tool.zip", /not a zip file/],
    [page, "tool.tar.gz", /incorrect header check/],
    [page, "tool.tar.bz2", /Cannot unpack .*tool\.tar\.bz2/],
    [Buffer.alloc(0), "tool", /is empty/],
    [zip([{ ...TOOL, claim: { crc: 1 } }]), "tool.zip", /tool fails its CRC check/],
    [zip([{ ...TOOL, claim: { flags: 1 } }]), "tool.zip", /encrypted/],
    [zip([{ path: "other", data: "x" }]), "tool.zip", /does not hold tool/],
  ];
  for (const [bytes, file, message] of cases) {
    here.offer(bytes, { file, sha256: undefined });
    await assert.rejects(here.install(), { code: "install_failed", message });
  }
});

test("a damaged or cut archive with no checksum never hangs, and never installs wrong content", async (t) => {
  const here = await site(t);
  const program = { path: "bin/tool", data: '#!/bin/sh\necho packed "$@"\n' };
  const samples = [
    ["tool.zip", toolZip("one", program)],
    ["tool.tgz", tarGz([program])],
    ...["zip64.zip", "streamed.zip", "plain.tar.bz2"].map((file) => [file, fixture(file)]),
  ];
  const damage = fc.record({ at: fc.nat(), byte: fc.nat(255), cut: fc.boolean() });
  const property = fc.property(fc.constantFrom(...samples), damage, async ([file, whole], { at, byte, cut }) => {
    const bytes = Buffer.from(whole).fill(byte, at % whole.length, (at % whole.length) + 1);
    here.offer(cut ? bytes.subarray(0, at % whole.length) : bytes, { file, cmd: program.path, sha256: undefined });
    await here.install({ force: true }).then(
      ({ command }) => assert.equal(readFileSync(command[0], "utf8"), program.data),
      ({ code }) => assert.match(code, /^(install_failed|too_large)$/),
    );
  });
  await fc.assert(property, { seed: 4, numRuns: 80, plugins: [fc.timeout(20_000)] });
});
