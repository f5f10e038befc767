// Spans by OpenTelemetry's GenAI conventions. They hold no prompt, title, argument, output or error message.
import { createRequire } from "node:module";
import type * as Otel from "@opentelemetry/api";
import type { Event } from "../events.js";
import { IDENTITY } from "../identity.js";
import type { Result } from "../result.js";
import type { EventQueue } from "./event-queue.js";

/** Where the API keeps what a host has registered. Without it there is no need to load the package. */
const REGISTERED = Symbol.for("opentelemetry.js.api.1");

function hostApi(): typeof Otel | undefined {
  if (!(REGISTERED in globalThis)) return undefined;
  try {
    return createRequire(import.meta.url)("@opentelemetry/api");
  } catch {
    return undefined;
  }
}

/** Runs a turn's work as an `invoke_agent` span under the caller's, if the host has set up tracing. */
export function traced(
  { agent, model }: { agent: string; model?: string },
  events: EventQueue,
  work: () => Promise<Result>,
): Promise<Result> {
  const api = hostApi();
  if (!api) return work();
  const tracer = api.trace.getTracer(IDENTITY.name, IDENTITY.version);
  const named = (name: string): Otel.Attributes => genAi({ "agent.name": name, "provider.name": name });
  const attributes = { ...named(agent), ...genAi({ "operation.name": "invoke_agent", "request.model": model }) };
  const span = tracer.startSpan(`invoke_agent ${agent}`, { kind: api.SpanKind.CLIENT, attributes });
  const context = api.trace.setSpan(api.context.active(), span);
  const end = (ended: Otel.Span, errorType: string | undefined): void => {
    if (errorType) ended.setAttribute("error.type", errorType).setStatus({ code: api.SpanStatusCode.ERROR });
    ended.end();
  };

  const open = new Map<string, Otel.Span>();
  /** Agents may repeat the update that ends a call. */
  let lastEnded: string | undefined;
  events.observers.push((event: Event): void => {
    if (event.type !== "tool") return;
    const { id, kind, name = kind, status } = event;
    const isOver = status === "completed" || status === "failed";
    if (isOver && id === lastEnded && !open.has(id)) return;
    const call = open.get(id) ?? tracer.startSpan(`execute_tool ${name}`, {}, context);
    call.updateName(`execute_tool ${name}`);
    call.setAttributes(genAi({ "operation.name": "execute_tool", "tool.name": name, "tool.call.id": id }));
    open.set(id, call);
    if (!isOver) return;
    open.delete(id);
    lastEnded = id;
    end(call, status === "failed" ? "tool_error" : undefined);
  });

  return api.context.with(context, work).then((result) => {
    const { usage, stopReason } = result;
    const tokens = usage?.totalTokens ? usage : undefined;
    for (const call of open.values()) end(call, "cut_off");
    span.setAttributes({
      ...named(result.agent),
      ...genAi({
        "conversation.id": result.sessionId,
        "response.model": result.model,
        "response.finish_reasons": stopReason === undefined ? undefined : [stopReason],
        // The conventions count cached tokens as input, and agents may not.
        "usage.input_tokens": tokens && tokens.totalTokens - tokens.outputTokens - (tokens.thoughtTokens ?? 0),
        "usage.output_tokens": tokens && tokens.outputTokens + (tokens.thoughtTokens ?? 0),
        "usage.cache_read.input_tokens": tokens?.cachedReadTokens,
        "usage.cache_write.input_tokens": tokens?.cachedWriteTokens,
      }),
    });
    end(span, result.error?.code);
    return result;
  });
}

function genAi(attributes: Otel.Attributes): Otel.Attributes {
  const known = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return Object.fromEntries(known.map(([name, value]) => [`gen_ai.${name}`, value]));
}
