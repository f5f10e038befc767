import type { Component, Context, Theme } from "./api.js";

/** Tells the user. With no UI pi shows no notifications and keeps stdout for the answer, so this goes to stderr. */
export function tell(ctx: Context, text: string, level: "info" | "warning" | "error" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  else process.stderr.write(`${text}\n`);
}

/** Writes out the characters that could drive a terminal or hide text, so that the user sees all that is there. */
export function visible(text: string): string {
  return text.replace(/[^\P{C}\n]/gu, (char) => (char === "\t" ? "  " : `\\u{${char.codePointAt(0)?.toString(16)}}`));
}

/** A stretch of text in one colour. */
export type Span = [color: Parameters<Theme["fg"]>[0], text: string];

/** Lines that are cut to the terminal's width, since pi stops on one that is wider. */
export function lines(theme: Theme, rows: () => Span[][]): Component {
  return { render: (width) => rows().map((row) => fit(theme, row, width)), invalidate() {} };
}

/** The heading of a tool call: its name, and its main argument. */
export function heading(theme: Theme, name: string, subject: unknown): Component {
  const [first = "", ...rest] = (typeof subject === "string" ? subject : "").split("\n");
  return lines(theme, () => [
    [
      ["toolTitle", `${name} `],
      ["accent", first],
    ],
    ...rest.map((line): Span[] => [["accent", line]]),
  ]);
}

function fit(theme: Theme, row: Span[], width: number): string {
  let room = width - 1;
  const spans = row.map(([color, text]) => {
    if (room < 0) return "";
    let shown = "";
    for (const char of visible(text).replaceAll("\n", " ")) {
      // Never too few: no character below Hangul is wide.
      room -= char < "\u1100" ? 1 : 2;
      if (room < 0) return theme.fg(color, `${shown}…`);
      shown += char;
    }
    return theme.fg(color, shown);
  });
  return spans.join("");
}
