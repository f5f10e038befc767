import { messageOf, SubagentError } from "../../acpclient/errors.js";
import { get } from "../download/request.js";

const TIMEOUT_MS = 30_000;

/** Where the browser is sent after the sign-in at `link`, if that is this machine. */
export function redirectOf(link: URL): URL | undefined {
  const target = link.searchParams.get("redirect_uri") ?? "";
  return URL.canParse(target) && /^http:\/\/(127\.0\.0\.1|localhost):\d+\//.test(new URL(target).href)
    ? new URL(target)
    : undefined;
}

/**
 * Hands the server the address that a browser on another machine could not load. The server's listener takes one
 * request, and a wrong one ends the sign-in and clears the stored one, so nothing is sent unless it all fits.
 */
export async function deliverRedirect(link: URL, redirect: URL, pasted: string, signal: AbortSignal): Promise<void> {
  // Some browsers leave the scheme out of what is copied.
  const text = pasted.trim().replace(/^(?!\w+:\/\/)/, "http://");
  const address = URL.canParse(text) ? new URL(text) : undefined;
  if (address?.origin !== redirect.origin) throw wrong(`That address does not begin with ${redirect.origin}.`);
  const { searchParams } = address;
  if (searchParams.getAll("state").join() !== (link.searchParams.get("state") ?? "")) {
    throw wrong("That address is cut short, or belongs to another sign-in: its `state` differs.");
  }
  if (!searchParams.get("code") && !searchParams.has("error")) throw wrong("That address has no `code`.");

  try {
    const response = await get(
      new URL(address.search, redirect),
      {},
      AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    );
    response.on("error", () => {}).resume();
  } catch (cause) {
    // The sign-in may be over, and the server stopped, before its reply is read.
    if (signal.aborted) return;
    const message = `The server no longer listens at ${redirect.origin}: ${messageOf(cause)}`;
    throw new SubagentError("auth_required", message, "Start the sign-in again.", { cause });
  }
}

function wrong(message: string): SubagentError {
  return new SubagentError("invalid_request", message, "Paste the whole address from the browser's address bar.");
}
