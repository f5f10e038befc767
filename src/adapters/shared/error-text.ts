import type { Ending } from "../../acpclient/adapter.js";

// Some agents report an error as the end of the answer. The model's own words come in pieces cut anywhere, while the
// program writes its error in one piece, so where a match begins tells an error from a quotation of one.

const FENCE = /^ *(```|~~~)/m;
const OPENS_QUOTATION = /(^|[\s(:])["'`“‘«*_]+$|(^|\n) *(>|[-*]) $|(^|\n)( {4}|\t)$/;

/** The last chunk, if `start` matches at its beginning and the text around it does not set it off as a quotation. */
export function errorInLastChunk({ answer, lastChunk }: Ending, start: RegExp): string | undefined {
  const opening = start.exec(lastChunk)?.[0];
  // With no answer, a tool call came after the chunk.
  if (opening === undefined || !answer) return undefined;
  // The answer is redacted, so it may not hold the whole chunk.
  const at = answer.endsWith(lastChunk) ? answer.length - lastChunk.length : answer.lastIndexOf(opening);
  const before = answer.slice(0, Math.max(at, 0)) + /^ */.exec(opening)?.[0];
  const quoted = OPENS_QUOTATION.test(before.slice(-40)) || (endsInsideFence(before) && FENCE.test(lastChunk));
  return quoted ? undefined : lastChunk.trim();
}

/** The end of a finished answer, if `lines` matches there and no colon or code fence introduces it. */
export function errorInLastLines({ answer, reply }: Ending, lines: RegExp): string | undefined {
  const text = answer.trimEnd();
  const error = reply && lines.exec(text.slice(-4000))?.[0];
  if (!error) return undefined;
  const before = text.slice(0, text.length - error.length);
  return before.trimEnd().endsWith(":") || endsInsideFence(before) ? undefined : error.trim();
}

function endsInsideFence(text: string): boolean {
  return (text.match(new RegExp(FENCE, "gm"))?.length ?? 0) % 2 === 1;
}
