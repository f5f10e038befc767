import type { Component, Theme } from "../host/api.js";
import { paragraph, type Span } from "../host/screen.js";

/** What a result keeps beside the model's text, for the screen, for pi's clients and for other extensions. */
export interface AnswerDetails {
  /** One line: who answered, and how it ended. */
  headline: string;
  /** The start of the answer. */
  preview: string;
  status: string;
  denials: { title: string }[];
  error?: { message: string; hint: string };
}

const COLLAPSED_LINES = 12;

/** Collapsed, it shows the answer. Expanded, or with no answer yet, it shows what the model is sent. */
export function renderAnswer(theme: Theme, text: string, details: unknown, expanded: boolean): Component {
  const { headline, preview, status, denials = [], error } = (details ?? {}) as Partial<AnswerDetails>;
  if (expanded || !headline) return paragraph(theme, [["toolOutput", text]]);
  const spans: Span[] = [
    [status === "success" ? "success" : "error", headline],
    ["error", error ? `\n${error.message} ${error.hint}` : ""],
    ["muted", denials.map(({ title }) => `\nDenied: ${title}`).join("")],
    ["toolOutput", preview ? `\n${preview}` : ""],
  ];
  return paragraph(theme, spans, COLLAPSED_LINES);
}
