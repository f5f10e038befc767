import type { Wire } from "../adapter.js";

// Agents send null, or the wrong type, where a value belongs. These readers turn that into an absent value.

export function isWire(value: unknown): value is Wire {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const NOTHING: Wire = Object.freeze({});

export function asWire(value: unknown): Wire {
  return isWire(value) ? value : NOTHING;
}

export function asWires(value: unknown): Wire[] {
  return Array.isArray(value) ? value.filter(isWire) : [];
}

export function asString(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function asNumber(value: unknown): number | undefined {
  return Number.isFinite(value) ? (value as number) : undefined;
}
