import { createPool } from "acp-subagents";

export function poolFor(t, options = {}) {
  const pool = createPool(options);
  t.after(() => pool.close());
  return pool;
}
