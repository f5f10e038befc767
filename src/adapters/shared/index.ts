// What the built-in adapters are made of, for adapters of your own.

export { modelFailure, quotaFailure, stopFailure } from "../../acpclient/model-failure.js";
export { homeFolder, projectFolders } from "../../acpclient/paths.js";
export { countsIn } from "../../acpclient/turn/usage.js";
export { asNumber, asString, asWire, asWires } from "../../acpclient/wire/values.js";
export { cloudSignIn } from "./clouds.js";
export { type CommandLine, findProgram } from "./command-line.js";
export { errorInLastChunk, errorInLastLines } from "./error-text.js";
export { keysOf } from "./keys.js";
export { locateProgram, namedProgram, type Program, type ProgramOptions, withEnv } from "./locate.js";
export { untrustedFiles, withInstructions, withoutHooks, withoutSettings } from "./project-trust.js";
export { profileFolder, visibleSignIn } from "./sign-in.js";
export { firstText, mcpTool, mcpToolNamed, searchedPaths } from "./tool-facts.js";
