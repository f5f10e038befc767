import { setTimeout as sleep } from "node:timers/promises";

/** Whether `work` ends within `ms`. It is here, and not the library's, so that a plain command loads none of that. */
export function endsWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  const timer = new AbortController();
  return Promise.race([work.then(() => true), sleep(ms, false, timer)]).finally(() => timer.abort());
}
