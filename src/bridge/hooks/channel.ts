import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import type { Wire } from "../../acpclient/adapter.js";
import { messageOf } from "../../acpclient/errors.js";
import { LineSplitter } from "../../acpclient/wire/lines.js";
import { asNumber, asString, asWire } from "../../acpclient/wire-values.js";
import { MAX_LINE } from "../limits.js";

/** A tool call that agy holds back until the hook answers. */
export interface HookCall {
  /** A subagent's calls carry its own conversation, not its parent's. */
  conversation: string;
  step: number;
  name: string;
  args: Wire;
  /** From agy 1.5.4. */
  cwd?: string;
  workspaces: string[];
  artifactFolder?: string;
  transcriptPath?: string;
}

/** `overwrite` replaces arguments of the call. The hook expects `decision` to be the first key. */
export type Verdict = { decision: "allow"; overwrite?: Wire } | { decision: "deny"; reason: string };

/** `gone` aborts when the hook has stopped waiting. A throw denies. */
export type Decide = (call: HookCall, gone: AbortSignal) => Promise<Verdict>;

export function deny(reason: string): Verdict {
  return { decision: "deny", reason };
}

/** Answers hooks, one call to a connection. Resolves with the function that stops listening. */
export async function listenForHooks(address: string, decide: Decide): Promise<() => void> {
  const server = createServer((socket) => serveHook(socket, decide));
  await once(server.listen(address), "listening");
  // A connection that cannot be accepted ends in the hook's own denial.
  server.on("error", () => {}).unref();
  return () => void server.close();
}

function serveHook(socket: Socket, decide: Decide): void {
  const gone = new AbortController();
  const reply = (verdict: Verdict): void => void socket.end(`${JSON.stringify(verdict)}\n`);
  const answer = async (line: string): Promise<Verdict> => decide(parseCall(line), gone.signal);
  const lines = new LineSplitter(
    MAX_LINE,
    (line) => answer(line).then(reply, (error) => reply(deny(`The approval failed: ${messageOf(error)}`))),
    () => reply(deny("The call's arguments are too large.")),
  );
  socket
    .setEncoding("utf8")
    .on("data", (text: string) => lines.push(text))
    .on("error", () => {})
    .on("close", () => gone.abort());
}

function parseCall(line: string): HookCall {
  const payload = asWire(JSON.parse(line));
  const toolCall = asWire(payload.toolCall);
  const [conversation, name] = [asString(payload.conversationId), asString(toolCall.name)];
  const step = asNumber(payload.stepIdx);
  if (!conversation || !name || step === undefined) throw new Error("the hook's payload names no tool call");
  return {
    conversation,
    step,
    name,
    args: asWire(toolCall.args),
    cwd: asString(payload.cwd),
    workspaces: Array.isArray(payload.workspacePaths) ? payload.workspacePaths.map(String) : [],
    artifactFolder: asString(payload.artifactDirectoryPath),
    transcriptPath: asString(payload.transcriptPath),
  };
}
