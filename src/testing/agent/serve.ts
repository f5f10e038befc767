import type { Received } from "../journal.js";
import type { Conduct, Steps } from "../script.js";
import { LINGER_SECONDS } from "./children.js";
import { type Dialect, Exchange } from "./exchange.js";
import { Refusal } from "./peer.js";
import type { Runtime } from "./runtime.js";
import { perform } from "./steps.js";

/** Plays the script on stdio until stdin closes or a signal comes. */
export async function serve(runtime: Runtime, dialect: Dialect): Promise<void> {
  const { script, peer, note } = runtime;
  const turns = new Set<Exchange>();
  const moment = (method: string): Promise<void> =>
    perform(script.before?.[method], new Exchange(runtime, dialect, { method, params: {} }));

  async function onRequest(request: Received): Promise<void> {
    note({ request });
    if (request.method === "initialize") runtime.clientCapabilities = request.params?.clientCapabilities ?? {};
    if (request.method === "session/cancel" && request.id === undefined) return onCancel(request.params.sessionId);
    const exchange = new Exchange(runtime, dialect, request);
    if (request.method === "session/prompt") turns.add(exchange);
    await respond(exchange);
    turns.delete(exchange);
  }

  function onCancel(sessionId: string): void {
    if (script.ignore?.includes("cancel")) return;
    for (const turn of turns) {
      if (turn.sessionId !== sessionId || turn.answered) continue;
      turns.delete(turn);
      turn.interrupt();
    }
  }

  async function onEnd(): Promise<void> {
    note({ signal: "eof" });
    setTimeout(() => process.exit(0), LINGER_SECONDS * 1000);
    await moment("eof");
    if (!script.ignore?.includes("eof")) process.exit(0);
  }

  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.on(signal, () => {
      note({ signal });
      if (script.ignore?.includes("term")) return;
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    });
  }

  // Until stdin is read, nothing else keeps a process alive whose first steps hang.
  const starting = setTimeout(() => process.exit(0), LINGER_SECONDS * 1000);
  await moment("start");
  clearTimeout(starting);
  peer.listen(onRequest, onEnd);
}

async function respond(exchange: Exchange): Promise<void> {
  const { runtime, request, signal } = exchange;
  const { before, after } = runtime.script;
  try {
    await perform(before?.[request.method], exchange);
    if (!exchange.answered) await handle(exchange);
  } catch (error) {
    if (signal.aborted) {
      await perform(before?.["session/cancel"], exchange);
      await exchange.endTurn("cancelled");
    } else {
      const refusal = error instanceof Refusal ? error : new Refusal(-32603, `The script failed: ${error}`);
      await exchange.answer({ error: refusal.error });
    }
  }
  await perform(after?.[request.method], exchange);
}

async function handle(exchange: Exchange): Promise<void> {
  const { method } = exchange.request;
  const handler = exchange.dialect.methods[method];
  if (!handler) throw new Refusal(-32601, "Method not found", { method });
  const { signal } = exchange;
  const result = await handler(exchange);
  signal.throwIfAborted();
  if (exchange.session && /^session\/(new|load|resume)$/.test(method)) exchange.session.opened = exchange.params;
  if (method !== "session/prompt") return exchange.answer({ result });
  if (exchange.session) exchange.session.isBusy = true;
  if (!exchange.answered) await perform(stepsFor(exchange, exchange.runtime.script), exchange);
  await exchange.endTurn("end_turn");
}

function stepsFor({ prompt, session }: Exchange, { when = {}, turns = [], steps = "ok" }: Conduct): Steps {
  const matched = Object.entries(when).find(([text]) => prompt.includes(text));
  return matched?.[1] ?? turns[session?.history.length ?? 0] ?? steps;
}
