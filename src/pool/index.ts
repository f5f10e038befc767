export { createPool, validateTask } from "./pool.js";
export type * from "./types.js";
