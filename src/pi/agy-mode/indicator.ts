import type { Context } from "../host/api.js";
import { lines, type Span } from "../host/screen.js";
import type { Setting } from "./setting.js";

/** The header and the status line. Another extension's header is touched only when the mode turns on or off. */
export class Indicator {
  #setting: Setting | undefined;
  #model = "";
  #jobs: string[] = [];
  #status: string | undefined;

  /** `setting` is absent while the mode is not active. */
  showMode(ctx: Context, setting: Setting | undefined): void {
    const wasOn = this.#setting !== undefined;
    this.#setting = setting;
    this.#model = ctx.model?.name ?? "";
    if (ctx.mode === "tui" && wasOn !== (setting !== undefined)) {
      ctx.ui.setHeader(setting && ((_tui, theme) => lines(theme, () => this.#header())));
    }
    this.#showStatus(ctx);
  }

  showJobs(ctx: Context, running: string[]): void {
    this.#jobs = running;
    this.#showStatus(ctx);
  }

  #header(): Span[][] {
    return [
      [
        ["accent", "  ↑  pi in agy mode"],
        ["muted", ` · ${this.#model}`],
      ],
      [
        ["accent", " ─── "],
        ["dim", "/agy-mode to change · / commands · ! bash · esc interrupts"],
      ],
    ];
  }

  #showStatus(ctx: Context): void {
    const parts = [this.#setting && `↑ agy mode (${this.#setting})`, this.#jobs.join(", ")];
    const status = parts.filter(Boolean).join(" · ") || undefined;
    if (status !== this.#status) ctx.ui.setStatus("agy-mode", status);
    this.#status = status;
  }
}
