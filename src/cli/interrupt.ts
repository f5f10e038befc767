import { EXIT } from "./exit.js";
import { stdout } from "./output.js";

/**
 * Aborts on Ctrl-C, on a request to terminate, or when stdout's reader has gone.
 * A second Ctrl-C exits at once and leaves the clean-up to the watchdog.
 */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => (controller.signal.aborted ? process.exit(EXIT.interrupted) : controller.abort()));
  }
  stdout.on("error", () => controller.abort());
  return controller.signal;
}
