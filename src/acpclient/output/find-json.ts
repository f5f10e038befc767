const FENCE_START = /^```[a-z]*[ \t]*\r?\n/i;
/** An object with a key, wherever it stands; or what may start an empty object or an array. */
const OPENING = /(\{\s*["'])|\{\s*(?:\}|\/[/*]|[\w$]+\s*:)|\[\s*(?:["'{[\]\d-]|true|false|null|\/[/*])/g;

/**
 * The parts of an answer that are meant as JSON, in order and in linear time. They may be malformed: a broken value
 * is returned whole, because a sound part from inside it could pass for the answer.
 */
export function findJson(answer: string): string[] {
  const whole = withoutFence(answer.trim());
  if (/^(?:".*"|-?\d[\d.eE+-]*|true|false|null)$/s.test(whole)) return [whole];
  const found: string[] = [];
  const opening = new RegExp(OPENING);
  for (let match = opening.exec(whole); match; match = opening.exec(whole)) {
    const end = endOfValue(whole, match.index);
    if (match[1] || standsApart(whole, match.index, end)) found.push(whole.slice(match.index, end));
    opening.lastIndex = end;
  }
  return found;
}

function withoutFence(text: string): string {
  const start = FENCE_START.exec(text)?.[0];
  return start && text.endsWith("```") ? text.slice(start.length, -3).trim() : text;
}

function endOfValue(text: string, start: number): number {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{" || char === "[") depth++;
    else if ((char === "}" || char === "]") && --depth === 0) return at + 1;
  }
  return text.length;
}

// Prose and code are full of brackets, as in "see [1]" or `items[0]`.
function standsApart(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 80), start);
  const after = text.slice(end, end + 80);
  return /(?:^|\n|:|```(?:json)?)[ \t`]*$/.test(before) && /^[ \t`.]*(?:\r?\n|$)/.test(after);
}
