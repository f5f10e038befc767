import type { Wire } from "../../acpclient/adapter.js";
import { messageOf } from "../../acpclient/errors.js";
import { asNumber, asString, asWire } from "../../acpclient/wire/values.js";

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
}

/** `overwrite` replaces arguments of the call. The hook expects `decision` to be the first key. */
export type Verdict = { decision: "allow"; overwrite?: Wire } | { decision: "deny"; reason: string };

/** A throw denies. */
export type Decide = (call: HookCall) => Promise<Verdict>;

/** A private way from agy's hook to the bridge, and the hook that takes it. */
export interface Channel {
  /** For hooks.json. */
  command: string;
  /** To be written beside hooks.json, by name. */
  files: Record<string, string>;
  close(): void;
}

export function deny(reason: string): Verdict {
  return { decision: "deny", reason };
}

/** What the hook is to print for its payload. Never rejects: any fault is a denial. */
export async function verdictLine(readPayload: () => string, decide: Decide): Promise<string> {
  const judge = async (): Promise<Verdict> => decide(parseCall(readPayload()));
  return `${JSON.stringify(await judge().catch((error) => deny(`The approval failed: ${messageOf(error)}`)))}\n`;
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
  };
}
