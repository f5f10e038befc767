// A workflow's bundle gets workflow.ts alone, by the package's `browser` condition.
export { type Activities, type ActivityHostOptions, createActivities } from "./activities.js";
export type { Change, Parcel, RemoteResult, RemoteTask, SubagentActivities } from "./contract.js";
export { wholeResult } from "./parcels.js";
export { runSubagent, subagentTask } from "./workflow.js";
