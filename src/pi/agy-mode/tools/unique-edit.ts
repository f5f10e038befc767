export interface Replacement {
  TargetContent: string;
  ReplacementContent: string;
  AllowMultiple?: boolean;
  StartLine?: number;
  EndLine?: number;
}

interface Edit {
  oldText: string;
  newText: string;
}

// Pi's edit matches text with LF line ends, and keeps the file's own.
const withLf = (text: string): string => text.replace(/\r\n?/g, "\n");

/**
 * Pi's edit takes only text that occurs once. This picks the occurrences that are meant, and adds enough of their
 * surroundings to be unique. The range only chooses among several: line numbers drift with every earlier edit.
 */
export function toUniqueEdit(fileText: string, wanted: Replacement): Edit {
  const text = withLf(fileText);
  const target = withLf(wanted.TargetContent);
  const first = text.indexOf(target);
  if (first === -1) return { oldText: target, newText: wanted.ReplacementContent };
  const { start, end } = first === text.lastIndexOf(target) ? { start: 0, end: text.length } : rangeOf(text, wanted);
  const range = text.slice(start, end);
  const pieces = range.split(target);
  if (pieces.length === 1) throw new Error("TargetContent is in the file, but not between StartLine and EndLine.");
  if (!wanted.AllowMultiple && range.indexOf(target) !== range.lastIndexOf(target)) {
    throw new Error("TargetContent occurs more than once. Narrow StartLine and EndLine, or set AllowMultiple.");
  }
  const from = start + (pieces[0]?.length ?? 0);
  const to = start + range.length - (pieces.at(-1)?.length ?? 0);
  return widen(text, from, to, ["", ...pieces.slice(1, -1), ""].join(wanted.ReplacementContent));
}

function rangeOf(text: string, { StartLine, EndLine }: Replacement): { start: number; end: number } {
  const startOf = (line: number): number => {
    let at = 0;
    for (let passed = 1; passed < line && at < text.length; passed++) at = text.indexOf("\n", at) + 1 || text.length;
    return at;
  };
  return { start: startOf(StartLine ?? 1), end: EndLine ? startOf(EndLine + 1) : text.length };
}

// Pi takes texts that differ only in white space, quotes or dashes for the same, so those do not count here.
const skeleton = (text: string): string => text.normalize("NFKC").replace(/[\s'"\p{Pi}\p{Pf}\p{Pd}‚„−]/gu, "");

function widen(text: string, from: number, to: number, replacement: string): Edit {
  const whole = skeleton(text);
  for (let margin = 0; ; margin = margin * 2 + 40) {
    const start = margin ? text.lastIndexOf("\n", from - margin) + 1 : from;
    const end = margin ? text.indexOf("\n", to + margin) + 1 || text.length : to;
    const before = from < margin ? text.slice(0, from) : text.slice(Math.min(start, from), from);
    const after = text.slice(to, end);
    const oldText = before + text.slice(from, to) + after;
    const part = skeleton(oldText);
    if (oldText.length === text.length || (part && whole.indexOf(part) === whole.lastIndexOf(part))) {
      return { oldText, newText: before + replacement + after };
    }
  }
}
