import type { Ending } from "../acpclient/adapter.js";

// Some agents report an error as the end of the answer. The model's own words come in pieces cut anywhere, while the
// program writes its error in one piece, so where a match begins tells an error from a quotation of one.

const FENCE = /^ *(```|~~~)/m;
const OPENS_QUOTATION = /(^|[\s(:])["'`“‘«*_]+$|(^|\n) *(>|[-*]) $|(^|\n)( {4}|\t)$/;

/** The last chunk, if `start` matches at its beginning and the text around it does not set it off as a quotation. */
export function errorInLastChunk({ answer, lastChunk }: Ending, start: RegExp): string | undefined {
  if (!start.test(lastChunk) || !answer.endsWith(lastChunk)) return undefined;
  const before = answer.slice(0, answer.length - lastChunk.length);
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
