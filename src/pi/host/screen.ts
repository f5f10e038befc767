import type { Component, Context, Theme } from "./api.js";

/**
 * Tells the user. With no UI pi shows no notifications and keeps stdout for the answer, so this goes to stderr, unless
 * the session is a subagent inside a program that is drawing on the terminal.
 */
export function tell(ctx: Context, text: string, level: "info" | "warning" | "error" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else if (!process.stdin.isRaw) process.stderr.write(`${text}\n`);
}

/** Writes out the characters that could drive a terminal or hide text, so that the user sees all that is there. */
export function visible(text: string): string {
  return text.replace(/[^\P{C}\n]/gu, (char) => (char === "\t" ? "  " : `\\u{${char.codePointAt(0)?.toString(16)}}`));
}

/** A stretch of text in one colour. */
export type Span = [color: Parameters<Theme["fg"]>[0], text: string];

/** Text wrapped to the terminal's width, since pi stops on a line that is wider. */
export function paragraph(theme: Theme, spans: Span[], maxLines = Infinity): Component {
  let drawn: { width: number; lines: string[] } | undefined;
  const draw = (width: number): string[] => {
    const lines = wrap(spans, width);
    const more = wrap([["muted", `… ${lines.length - maxLines} more lines`]], width);
    const shown = lines.length > maxLines ? [...lines.slice(0, maxLines), ...more] : lines;
    return shown.map((line) => line.map(([color, text]) => theme.fg(color, text)).join(""));
  };
  return {
    render(width) {
      if (drawn?.width !== width) drawn = { width, lines: draw(width) };
      return drawn.lines;
    },
    invalidate() {
      drawn = undefined;
    },
  };
}

/** The heading of a tool call: its name, and its main argument. */
export function heading(theme: Theme, name: string, subject: unknown, maxLines?: number): Component {
  const title: Span = ["toolTitle", `${name} `];
  return paragraph(theme, [title, ["accent", typeof subject === "string" ? subject : ""]], maxLines);
}

// Never too few: no character below Hangul is wide.
const columns = (text: string): number => [...text].reduce((sum, char) => sum + (char < "\u1100" ? 1 : 2), 0);

function wrap(spans: Span[], width: number): Span[][] {
  const lines: Span[][] = [];
  let room = 0;
  const newLine = (): void => {
    lines.push([]);
    room = width;
  };
  newLine();
  for (const [color, text] of spans) {
    const words = visible(text).match(/\n|[^ \n]+ ?| /g) ?? [];
    for (const piece of words.flatMap((word) => (columns(word) > width ? [...word] : word))) {
      if (piece === "\n" || columns(piece) > room) newLine();
      if (piece === "\n") continue;
      room -= columns(piece);
      lines.at(-1)?.push([color, piece]);
    }
  }
  return lines;
}
