import { formatDuration, oneLine } from "../index.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const CLEAR = "\r\x1b[2K";
const [NO_WRAP, WRAP] = ["\x1b[?7l", "\x1b[?7h"];

/** A spinner with the elapsed time on the terminal's last line. Streamed text may be written above it. */
export class StatusLine {
  /** What the agent is doing; empty while the cursor is in the middle of streamed text. */
  text = "";
  #shown = false;
  readonly #timer: NodeJS.Timeout;

  constructor(private readonly terminal: NodeJS.WriteStream) {
    const startedAt = performance.now();
    this.#timer = setInterval(() => {
      if (!this.text) return;
      const elapsed = performance.now() - startedAt;
      const frame = FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length];
      const time = elapsed < 1000 ? "" : ` ${formatDuration(elapsed - (elapsed % 1000))}`;
      terminal.write(
        `${CLEAR}${NO_WRAP}${frame} ${oneLine(this.text, Math.max(terminal.columns - 12, 20))}${time}${WRAP}`,
      );
      this.#shown = true;
    }, FRAME_MS).unref();
  }

  /** Call it before writing anything else to the terminal. */
  clear(): void {
    if (this.#shown) this.terminal.write(CLEAR);
    this.#shown = false;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.clear();
  }
}
