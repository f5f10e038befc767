// One line for each built-in agent. Each export is a factory that works with no arguments.
export { type AgyOptions, agy } from "./agy/index.js";
export { type AgyCliOptions, agyCli } from "./agy-cli/index.js";
export { claude } from "./claude/index.js";
export { cline } from "./cline.js";
export { codex } from "./codex/index.js";
export { copilot } from "./copilot.js";
export { cursor } from "./cursor.js";
export { gemini } from "./gemini/index.js";
export { goose } from "./goose.js";
export { kimi } from "./kimi/index.js";
export { opencode } from "./opencode/index.js";
export { qwen } from "./qwen/index.js";
