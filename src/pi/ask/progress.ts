import { type Event, formatDuration, oneLine, progressLine } from "../../index.js";
import type { OnUpdate } from "../host/api.js";
import { textResult } from "../host/tools.js";

const STEPS_SHOWN = 5;
const TAIL_CHARS = 160;
const TICK_MS = 100;

/** Shows the latest steps and words until the events end. Pi replaces each update with the next. */
export async function showProgress(who: string, events: AsyncIterable<Event>, onUpdate?: OnUpdate): Promise<void> {
  const startedAt = performance.now();
  let steps: string[] = [];
  let tail = "";
  let shown = "";
  const show = (): void => {
    const elapsed = formatDuration(Math.ceil((performance.now() - startedAt) / 1000) * 1000);
    const text = [`Asking ${who}, ${elapsed}`, ...steps, oneLine(tail, TAIL_CHARS)].filter(Boolean).join("\n");
    if (text !== shown) onUpdate?.(textResult(text));
    shown = text;
  };
  show();
  const ticker = setInterval(show, TICK_MS);
  for await (const event of events) {
    if (event.type === "message") tail = (tail + event.text).slice(-TAIL_CHARS);
    const step = event.type === "message" ? undefined : progressLine(event);
    if (step && steps.at(-1) !== `· ${step}`) steps = [...steps, `· ${step}`].slice(-STEPS_SHOWN);
  }
  clearInterval(ticker);
  show();
}
