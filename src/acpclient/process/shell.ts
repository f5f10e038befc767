import type { Env } from "../request.js";
import { formatDuration } from "../text.js";
import { unlessAborted, whileAwake } from "../waiting.js";
import { Digest } from "./digest.js";
import { type Exit, supervise } from "./supervise.js";

export interface ShellOptions {
  cwd: string;
  env: Env;
  signal: AbortSignal;
  /** How long it may print nothing. */
  silenceMs: number;
  /** Puts the command inside walls. */
  wrap?: (scratch: string, command: string[]) => string[];
}

/** How a command line ended. */
export interface Ran {
  /** Such as "exited with code 1". Absent after a success. */
  failure?: string;
  /** The useful part. */
  output: string;
}

/** Runs one of the caller's own command lines. Nothing of it is left when this settles. An abort rejects. */
export async function runInShell(line: string, { cwd, env, signal, silenceMs, wrap }: ShellOptions): Promise<Ran> {
  const command = process.platform === "win32" ? ["cmd.exe", "/d", "/s", "/c", line] : ["/bin/sh", "-c", line];
  const child = await supervise(wrap ? (scratch) => wrap(scratch, command) : command, { cwd, env });
  child.stdin.end();
  const digest = new Digest();
  let silentFor = 0;
  const readers = [child.stdout, child.stderr].map((stream) => {
    const reader = digest.reader();
    stream.setEncoding("utf8").on("data", (text: string) => {
      silentFor = 0;
      reader.push(text);
    });
    return reader;
  });
  let stopClock = (): void => {};
  const stuck = new Promise<string>((resolve) => {
    stopClock = whileAwake(silenceMs, (passed) => {
      silentFor += passed;
      if (silentFor >= silenceMs) resolve(`was stopped, as it printed nothing for ${formatDuration(silenceMs)}`);
    });
  });
  const failure = await unlessAborted(Promise.race([child.exited.then(failureOf), stuck]), signal).finally(() => {
    stopClock();
    return child.stop({ eofMs: 0 });
  });
  for (const reader of readers) reader.end();
  return { failure, output: String(digest) };
}

function failureOf({ code, signal }: Exit): string | undefined {
  return code === 0 ? undefined : signal ? `was killed by ${signal}` : `exited with code ${code}`;
}
