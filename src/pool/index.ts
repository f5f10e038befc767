export { createPool, validateTask } from "./pool.js";
export { markUntrusted, progressLine, type ReportOptions, reportResult } from "./report.js";
export type * from "./types.js";
