export * from "./agy-cli/index.js";
export { type AgyFaultName, agyFaults } from "./agy-server/faults.js";
export type { AgyAuthType, AgyServerScript } from "./agy-server/script.js";
export { type AgyServer, agyServer } from "./agy-server/server.js";
export { type FaultName, faults } from "./faults.js";
export type { Answer, Received } from "./journal.js";
export type { AgentProcess, Observer } from "./observer.js";
export type * from "./script.js";
export { type ScriptedAgent, scriptedAgent } from "./scripted-agent.js";
