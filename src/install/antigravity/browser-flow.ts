import { tmpdir } from "node:os";
import type { Adapter, ResolvedAdapter } from "../../acpclient/adapter.js";
import { type Failure, failure, SubagentError } from "../../acpclient/errors.js";
import type { Env } from "../../acpclient/request.js";
import { connect } from "../../acpclient/session/open.js";
import { formatDuration, oneLine } from "../../acpclient/text.js";
import { unlessAborted, withDeadline } from "../../acpclient/waiting.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { type AuthMethod, PERSONAL_TERMS } from "./methods.js";
import { deliverRedirect, redirectOf } from "./redirect.js";

/** A page that the user must open. An enterprise sign-in may have a second, to choose a licence. */
export interface SignInLink {
  url: string;
  /** For a personal sign-in: what Google's terms say of it. Show this first. */
  terms?: string;
  /**
   * For a browser on another machine: takes the address of its last page, which cannot load there.
   * It rejects an address that is not from this sign-in, which then goes on waiting.
   */
  finish?: (address: string) => Promise<void>;
}

export interface BrowserFlow {
  env?: Env;
  /** A throw ends the sign-in. */
  onLink(link: SignInLink): void;
  signal?: AbortSignal;
}

const LINK_LINE = /Open the following link to [^:]*: (https?:\/\/[!-~]+)/;
/** The server gives up after five minutes for each of two links; this is for one that does not. */
const TIMEOUT_MS = 11 * 60_000;

/** Has the server sign in. It opens no browser itself: its links go to `onLink`. */
export async function signInWithBrowser(
  resolved: ResolvedAdapter,
  method: AuthMethod,
  flow: BrowserFlow,
): Promise<void> {
  const over = new AbortController();
  const signal = AbortSignal.any([over.signal, ...(flow.signal ? [flow.signal] : [])]);
  const seen = new Set<string>();
  const again = `Run \`subagent login agy --method ${method}\` to try again.`;

  function failureInLog(line: string): Failure | undefined {
    const url = LINK_LINE.exec(line)?.[1];
    if (url && URL.canParse(url) && !seen.has(url)) {
      seen.add(url);
      const link = new URL(url);
      const redirect = redirectOf(link);
      flow.onLink({
        url,
        ...(method === "oauth-personal" && { terms: PERSONAL_TERMS }),
        ...(redirect && { finish: (address) => deliverRedirect(link, redirect, address, signal) }),
      });
    }
    const reason = resolved.adapter.failureInLog?.(line);
    return reason?.code === "auth_required" ? undefined : reason;
  }

  const adapter: Adapter = {
    ...resolved.adapter,
    signIn: undefined,
    failureInLog,
    failureInReply: ({ message, data }) =>
      failure("auth_required", oneLine(`${message} ${asString(asWire(data).details) ?? ""}`, 2000), again),
  };
  const connection = await connect({ ...resolved, adapter }, { cwd: tmpdir(), env: flow.env, sandbox: false }, signal);
  try {
    const late = (): SubagentError =>
      new SubagentError("timeout", `The sign-in was not finished within ${formatDuration(TIMEOUT_MS)}.`, again);
    await withDeadline(signal, TIMEOUT_MS, late, (limited) =>
      unlessAborted(connection.request("authenticate", { methodId: method }), limited),
    );
  } catch (error) {
    throw connection.outlet.error(error);
  } finally {
    over.abort();
    await connection.close();
  }
}
