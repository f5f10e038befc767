import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { SubagentError } from "../../acpclient/errors.js";
import { IDENTITY } from "../../acpclient/identity.js";
import { oneLine } from "../../acpclient/text.js";

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** An address for messages and records, without the parts that can hold a secret. */
export function publicAddress(url: URL): string {
  return oneLine(`${url.protocol}//${url.host}${url.pathname}`, 500);
}

/** A GET that follows redirects, each of which must be HTTPS or stay on this machine. */
export async function get(start: URL, headers: OutgoingHttpHeaders, signal: AbortSignal): Promise<IncomingMessage> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (url.protocol !== "https:" && !(url.protocol === "http:" && LOOPBACK.test(url.hostname))) {
      const route = redirects > 0 ? `, to which ${publicAddress(start)} redirects` : "";
      throw refusal(`Refused ${publicAddress(url)}${route}: downloads must use HTTPS.`, "Use an https:// address.");
    }
    const response = await send(url, headers, signal);
    const { location } = response.headers;
    if (!location || !REDIRECTS.has(response.statusCode ?? 0)) return response;
    response.destroy();
    url = new URL(location, url);
  }
  throw refusal(`${publicAddress(start)} redirects more than ${MAX_REDIRECTS} times.`, "Check the address.");
}

function refusal(message: string, hint: string): SubagentError {
  return new SubagentError("download_failed", message, hint, { retryable: false });
}

async function send(url: URL, headers: OutgoingHttpHeaders, signal: AbortSignal): Promise<IncomingMessage> {
  const secure = url.protocol === "https:";
  const client = secure ? await import("node:https") : await import("node:http");
  const proxy = secure && (await import("proxy-from-env")).getProxyForUrl(url.href);
  const agent = proxy ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, { signal }) : false;
  // A server that compresses on the fly cannot resume by range.
  const fixed = { "user-agent": `${IDENTITY.name}/${IDENTITY.version}`, "accept-encoding": "identity" };
  return new Promise((resolve, reject) => {
    client.get(url, { agent, signal, headers: { ...fixed, ...headers } }, resolve).on("error", reject);
  });
}
