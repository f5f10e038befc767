import type { Component, CustomMessage, Theme } from "../../host/api.js";
import { paragraph } from "../../host/screen.js";

type Fields = Record<string, string | number | undefined>;

/** A message that wakes the agent. The values are escaped, so that a program's output cannot pose as one. */
export function notification(tag: string, fields: Fields, details: { id?: string; summary: string }): CustomMessage {
  const body = Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : `<${name}>${escapeXml(String(value))}</${name}>`,
  );
  return {
    customType: "agy-notification",
    content: [`<${tag}>`, ...body, `</${tag}>`].join("\n"),
    display: true,
    details,
  };
}

export function stoppedNotification(ids: string[]): CustomMessage {
  const summary = `Stopped when the session closed or reloaded: ${ids.join(", ")}`;
  return notification("background-task-notification", { status: "killed", summary }, { summary });
}

/** One line in the transcript; expanded, pi shows what the model got. */
export function renderNotification(
  message: { details?: unknown },
  view: { expanded: boolean },
  theme: Theme,
): Component | undefined {
  const { summary = "" } = (message.details ?? {}) as { summary?: string };
  return view.expanded ? undefined : paragraph(theme, [["muted", ` ↑ ${summary}`]]);
}

function escapeXml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
