export { type FaultName, faults } from "./faults.js";
export type { Answer, Received } from "./journal.js";
export type { AgentProcess, Observer } from "./observer.js";
export type * from "./script.js";
export { type ScriptedAgent, scriptedAgent } from "./scripted-agent.js";
