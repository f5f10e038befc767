/** A fence ends its line, and a JSON string holds no line break, so no sound value is ever cut here. */
const FENCE = /```\w*[ \t]*(?:\r?\n|$)/;
const SCALAR = /^(?:".*"|-?\d[\d.eE+-]*|true|false|null)$/s;
/** An object with a key, wherever it stands; or what may start an empty object or an array. */
const OPENING = /(\{\s*["'])|\{\s*(?:\}|\/[/*]|[\w$]+\s*:)|\[\s*(?:["'{[\]\d-]|true|false|null|\/[/*])/g;

/**
 * The parts of an answer that are meant as JSON, in order and in linear time. They may be malformed: a broken value
 * is returned whole, because a sound part from inside it could pass for the answer.
 */
export function findJson(answer: string): string[] {
  const found: string[] = [];
  for (const block of answer.split(FENCE).map((part) => part.trim())) {
    if (SCALAR.test(block)) {
      found.push(block);
      continue;
    }
    OPENING.lastIndex = 0;
    for (let match = OPENING.exec(block); match; match = OPENING.exec(block)) {
      const end = endOfValue(block, match.index);
      OPENING.lastIndex = end ?? block.length;
      if (!match[1] && !standsApart(block, match.index, OPENING.lastIndex)) continue;
      found.push(block.slice(match.index, end));
      if (end === undefined) return found;
    }
  }
  return found;
}

function endOfValue(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{" || char === "[") depth++;
    else if ((char === "}" || char === "]") && --depth === 0) return at + 1;
  }
  return undefined;
}

// Prose and code are full of brackets, as in "see [1]" or `items[0]`.
function standsApart(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 80), start);
  const after = text.slice(end, end + 80);
  return /(?:^|\n|:|```(?:json)?)[ \t`]*$/.test(before) && /^[ \t`.]*(?:\r?\n|$)/.test(after);
}
