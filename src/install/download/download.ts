import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { SubagentError } from "../../acpclient/errors.js";
import { formatDuration, oneLine } from "../../acpclient/text.js";
import { MAX_DELAY_MS } from "../../acpclient/waiting.js";
import { get, publicAddress } from "./request.js";

export interface Transfer {
  signal: AbortSignal;
  stallTimeoutMs: number;
  onRetry(reason: string): void;
}

/** The pauses between attempts that bring no new byte. */
const PAUSES_MS = [200, 600, 1800];
const NETWORK_HINT = "Check the network and HTTPS_PROXY, then run the command again.";

/** The body at `url`, each byte once. A connection that breaks or stalls is resumed where it stopped. */
export async function* download(
  url: URL,
  { signal, stallTimeoutMs, onRetry }: Transfer,
  { maxBytes, onSize }: { maxBytes: number; onSize?: (bytes: number | undefined) => void },
): AsyncGenerator<Buffer> {
  let received = 0;
  let first: Body | undefined;
  for (let failures = 0; ; failures++) {
    const attempt = new AbortController();
    const stall = setTimeout(() => attempt.abort(), Math.min(stallTimeoutMs, MAX_DELAY_MS));
    let response: IncomingMessage | undefined;
    try {
      const range = received > 0 ? { range: `bytes=${received}-` } : {};
      response = await get(url, range, AbortSignal.any([signal, attempt.signal]));
      const body = describeBody(url, response);
      if (received === 0) first = body;
      const resized = first?.size !== undefined && body.size !== first.size;
      if (resized || body.version !== first?.version || body.start > received) throw changed(url);
      if ((body.size ?? 0) > maxBytes) throw tooLarge(url, maxBytes);
      onSize?.(body.size);

      // A server that ignores the range starts again from the top.
      let position = body.start;
      for await (const chunk of response as AsyncIterable<Buffer>) {
        stall.refresh();
        const fresh = chunk.subarray(Math.max(0, received - position));
        position += chunk.length;
        if (position > maxBytes) throw tooLarge(url, maxBytes);
        if (fresh.length === 0) continue;
        received = position;
        failures = 0;
        yield fresh;
      }
      if (received >= (body.size ?? 0)) return;
      throw new Error("the connection closed early");
    } catch (cause) {
      signal.throwIfAborted();
      if (cause instanceof SubagentError) throw cause;
      const reason = attempt.signal.aborted ? `nothing arrived for ${formatDuration(stallTimeoutMs)}` : explain(cause);
      const untrusted = /CERT|UNABLE_TO_VERIFY/.test((cause as NodeJS.ErrnoException).code ?? "");
      if (untrusted || failures >= PAUSES_MS.length) {
        const hint = untrusted ? "If a proxy re-signs traffic, name its CA in NODE_EXTRA_CA_CERTS." : NETWORK_HINT;
        const message = `Could not download ${publicAddress(url)}: ${reason}.`;
        throw new SubagentError("download_failed", message, hint, { cause, retryable: !untrusted });
      }
      onRetry(reason);
    } finally {
      clearTimeout(stall);
      response?.destroy();
    }
    await sleep(PAUSES_MS[failures], undefined, { signal });
  }
}

interface Body {
  /** Where in the file this response begins. */
  start: number;
  /** Of the whole file. */
  size: number | undefined;
  version: string | undefined;
}

function describeBody(url: URL, { statusCode = 0, headers }: IncomingMessage): Body {
  const version = headers.etag ?? headers["last-modified"];
  const length = headers["content-length"];
  if (statusCode === 200) return { start: 0, size: length ? Number(length) : undefined, version };
  const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(headers["content-range"] ?? "");
  if (statusCode === 206 && range) return { start: Number(range[1]), size: Number(range[2]), version };

  const answer = `the answer was HTTP ${statusCode}`;
  if (statusCode >= 500 || statusCode === 408 || statusCode === 429) throw new Error(answer);
  const message = `Could not download ${publicAddress(url)}: ${answer}.`;
  const hint = "Check the address, and that HTTPS_PROXY lets it through.";
  throw new SubagentError("download_failed", message, hint, { retryable: false });
}

function explain(cause: unknown): string {
  const { code, message } = cause as NodeJS.ErrnoException;
  return code === "ECONNRESET" ? "the connection closed early" : oneLine(message || String(code));
}

function changed(url: URL): SubagentError {
  const message = `${publicAddress(url)} changed during the download.`;
  return new SubagentError("download_failed", message, "Run the command again.");
}

function tooLarge(url: URL, maxBytes: number): SubagentError {
  const message = `${publicAddress(url)} is over the limit of ${maxBytes / 1e6} MB.`;
  return new SubagentError("too_large", message, "Check that the address names the right file.");
}
