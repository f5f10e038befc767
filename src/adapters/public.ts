export * from "./built-in.js";
export { type CustomOptions, custom } from "./custom.js";
export { type AgentRef, agentNames } from "./index.js";
export * from "./shared/index.js";
