/** A fence ends its line, and a JSON string holds no line break, so no sound value is ever cut here. */
const FENCE = /```\w*[ \t]*(?:\r?\n|$)/;
const SCALAR = /^(?:".*"|-?\d[\d.eE+-]*|true|false|null)$/s;
/** An object with a key, wherever it stands; or what may start an empty object or an array. */
const OPENING = /(\{\s*["'])|\{\s*(?:\}|\/[/*]|[\w$]+\s*:)|\[\s*(?:["'{[\]\d-]|true|false|null|\/[/*])/g;

const BEFORE_VALUE = /(?:^|\n|:|```(?:json)?)[ \t`]*$/;
const AFTER_VALUE = /^[ \t`.]*(?:\r?\n|$)/;

/**
 * Finds, in linear time, the last part of an answer that is meant as JSON, and the other parts that may be. They may be
 * malformed: a broken value is returned whole, because a sound part from inside it could pass for the answer.
 */
export function findJson(answer: string): { last?: string; rivals: Set<string> } {
  const rivals = new Set<string>();
  let last: string | undefined;
  let isFenced = false;
  blocks: for (const [index, block] of answer
    .split(FENCE)
    .map((part) => part.trim())
    .entries()) {
    const found = (text: string): void => {
      rivals.add(text);
      [last, isFenced] = [text, index % 2 === 1];
    };
    OPENING.lastIndex = 0;
    if (SCALAR.test(block)) {
      found(block);
      continue;
    }
    for (let match = OPENING.exec(block); match; match = OPENING.exec(block)) {
      const before = block.slice(Math.max(0, match.index - 80), match.index);
      // Prose and code are full of brackets, as in `items[0]` or "- [ ] test".
      if (match[0][0] === "[" && /[\w)\]]$/.test(before) && !BEFORE_VALUE.test(before)) continue;
      const end = endOfValue(block, match.index);
      const text = block.slice(match.index, end);
      OPENING.lastIndex = end ?? block.length;
      const after = block.slice(OPENING.lastIndex, OPENING.lastIndex + 80);
      if (match[1] || (BEFORE_VALUE.test(before) && AFTER_VALUE.test(after))) {
        found(text);
        if (end === undefined) break blocks;
      } else if (text !== "[ ]" && after[0] !== "(") rivals.add(text);
    }
  }
  // Beside a fenced value, "see [1]" is a footnote.
  for (const rival of rivals) if (rival === last || (isFenced && /^\[\d\d?\]$/.test(rival))) rivals.delete(rival);
  return { last, rivals };
}

/** The first number in sound JSON whose digits do not survive parsing. */
export function roundedNumberIn(json: string): string | undefined {
  const digits = (number: string): string => number.replace(/e.*|\D/gi, "").replace(/^0+|(?<!0)0+$/g, "");
  const numbers = json
    .replace(/\\./g, "")
    .replace(/"[^"]*"/g, "")
    .match(/\d[\d.eE+-]*/g);
  return numbers?.find((number) => digits(number) !== digits(String(Number(number))));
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
