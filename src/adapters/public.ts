export { type AgyOptions, agy } from "./agy.js";
export { claude } from "./claude.js";
export { codex } from "./codex.js";
export { copilot } from "./copilot.js";
export { cursor } from "./cursor.js";
export { type CustomOptions, custom } from "./custom.js";
export { gemini } from "./gemini.js";
export { type AgentRef, agentNames } from "./index.js";
export type { ProgramOptions } from "./locate.js";
