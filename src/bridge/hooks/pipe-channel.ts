import { once } from "node:events";
import { createServer } from "node:net";
import { programCommand } from "../../acpclient/programs.js";
import { LineSplitter } from "../../acpclient/wire/lines.js";
import { MAX_LINE } from "../limits.js";
import { type Channel, type Decide, verdictLine } from "./channel.js";

/** For Windows, which has no FIFOs: the hook is a Node program that calls a named pipe, one call to a connection. */
export async function openPipeChannel(address: string, decide: Decide): Promise<Channel> {
  const server = createServer((socket) => {
    const onCall = async (payload: string): Promise<unknown> => socket.end(await verdictLine(() => payload, decide));
    const lines = new LineSplitter(MAX_LINE, onCall, () => socket.destroy());
    socket.on("error", () => {}).setEncoding("utf8");
    socket.on("data", (text: string) => lines.push(text));
  });
  await once(server.listen(address), "listening");
  // A connection that cannot be accepted ends in the hook's own denial.
  server.on("error", () => {});

  // The user's Node settings could slow the hook, or stop it from starting.
  const settings = ["NODE_OPTIONS=", "NODE_EXTRA_CA_CERTS=", "ELECTRON_RUN_AS_NODE=1"].map((one) => `set "${one}"`);
  const start = [...programCommand("agy-hook"), address].map((word) => `"${word.replaceAll("%", "%%")}"`).join(" ");
  return {
    // Before 1.5.8 agy cannot run a command that has double quotes in it. Hooks start in the folder of hooks.json.
    command: ".\\hook.cmd",
    files: { "hook.cmd": ["chcp 65001 <nul >nul", ...settings, start].map((line) => `@${line}\r\n`).join("") },
    close: () => void server.close(),
  };
}
