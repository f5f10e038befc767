import type { Wire } from "../acpclient/adapter.js";
import type { Env } from "../acpclient/request.js";
import { asWire } from "../acpclient/wire/values.js";
import { extraArgs } from "../adapters/agy-cli/extra-args.js";

/** The agy that the bridge drives. */
export interface Agy {
  /** The program, then any arguments that every start needs. */
  command: string[];
  /** The user's own flags for a conversation, already checked. */
  extraArgs: string[];
  env: Env;
}

/** `env` is the bridge's own environment. */
export async function agyFor(command: string[], env: Env): Promise<Agy> {
  // If another agy started the bridge, this names that one's conversation.
  return {
    command,
    extraArgs: extraArgs(env, "bridge"),
    env: { ...env, ANTIGRAVITY_CONVERSATION_ID: undefined },
  };
}

/** A line of agy's JSON. Anything else, such as a banner, reads as an empty object. */
export function parseLine(line: string): Wire {
  try {
    return asWire(JSON.parse(line));
  } catch {
    return {};
  }
}
