import { execFile } from "node:child_process";
import { constants, mkdirSync, openSync, readFileSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { quoteForSh } from "../../acpclient/text.js";
import { LineSplitter } from "../../acpclient/wire/lines.js";
import { type Channel, type Decide, verdictLine } from "./channel.js";

/** Ahead of the user's PATH, which may hold folders of the project. */
const SYSTEM_PATH = "/usr/bin:/bin";

// It saves the call, rings the bell with its process id, and waits for one line on a FIFO of its own.
// A FIFO opened for both reading and writing never blocks. agy takes silence for consent, so every path prints.
const HOOK = `PATH=${SYSTEM_PATH}:$PATH
call=$1/$$
verdict=
if mkfifo "$call.verdict" && cat >"$call"; then
  { echo $$ 1<>"$1/bell" && IFS= read -r verdict; } <>"$call.verdict"
fi
case $verdict in
  '{"decision":'*) printf '%s\\n' "$verdict" ;;
  *) echo '{"decision":"deny","reason":"The approval bridge gave no answer."}' ;;
esac
`;

/** The hook is a shell script: it runs once for every tool call, and Node takes many times as long to start. */
export async function openFifoChannel(root: string, decide: Decide): Promise<Channel> {
  const gate = join(root, "gate");
  mkdirSync(gate, { mode: 0o700 });
  await promisify(execFile)("mkfifo", [join(gate, "bell")], { env: { PATH: `${SYSTEM_PATH}:${process.env.PATH}` } });

  const onRing = (pid: string): void => {
    // If the hook has gone, so has its call.
    if (/^\d+$/.test(pid)) answer(join(gate, pid), decide).catch(() => {});
  };
  const rings = new LineSplitter(32, onRing, () => {});
  const bell = openFifo(join(gate, "bell"), constants.O_RDWR);
  bell.setEncoding("utf8").on("data", (text: string) => rings.push(text));
  return {
    command: `exec /bin/sh ${[join(root, ".agents", "hook.sh"), gate].map(quoteForSh).join(" ")}`,
    files: { "hook.sh": HOOK },
    close: () => void bell.destroy(),
  };
}

async function answer(call: string, decide: Decide): Promise<void> {
  const reply = openFifo(`${call}.verdict`, constants.O_WRONLY);
  const takeCall = (): string => {
    const payload = readFileSync(call, "utf8");
    for (const file of [call, `${call}.verdict`]) rmSync(file);
    return payload;
  };
  reply.write(await verdictLine(takeCall, decide), () => reply.destroy());
}

function openFifo(path: string, access: number): Socket {
  const writable = access === constants.O_WRONLY;
  const fd = openSync(path, access | constants.O_NONBLOCK);
  return new Socket({ fd, readable: !writable, writable }).on("error", () => {});
}
