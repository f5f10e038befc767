import type { Context } from "../host/api.js";
import { paragraph, type Span } from "../host/screen.js";
import type { Setting } from "./setting.js";

/** The header and the status line. Another extension's header is left alone unless ours has to change. */
export class Indicator {
  #setting: Setting | undefined;
  #headerModel: string | undefined;
  #jobs: string[] = [];
  #status: string | undefined;

  /** `setting` is absent while the mode is not active. */
  showMode(ctx: Context, setting: Setting | undefined): void {
    this.#setting = setting;
    const model = setting && (ctx.model?.name ?? "no model");
    if (ctx.mode === "tui" && model !== this.#headerModel) {
      ctx.ui.setHeader(model === undefined ? undefined : (_tui, theme) => paragraph(theme, header(model)));
    }
    this.#headerModel = model;
    this.#showStatus(ctx);
  }

  showJobs(ctx: Context, running: string[]): void {
    this.#jobs = running;
    this.#showStatus(ctx);
  }

  #showStatus(ctx: Context): void {
    const parts = [this.#setting && `↑ agy mode (${this.#setting})`, this.#jobs.join(", ")];
    const status = parts.filter(Boolean).join(" · ") || undefined;
    if (status !== this.#status) ctx.ui.setStatus("agy-mode", status);
    this.#status = status;
  }
}

function header(model: string): Span[] {
  return [
    ["accent", "  ↑  pi in agy mode"],
    ["muted", ` · ${model}\n`],
    ["accent", " ─── "],
    ["dim", "/agy-mode to change · / commands · ! bash · esc interrupts"],
  ];
}
