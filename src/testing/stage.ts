import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { journalsFolder, scriptFile } from "./journal.js";
import { tellOuterIds } from "./observer.js";

let root: string | undefined;

/** Makes the folder that holds one agent's script, sessions and journals. It goes when this process exits. */
export function createStage(script: object): string {
  if (!root) {
    const made = mkdtempSync(join(tmpdir(), "scripted-agents-"));
    process.on("exit", () => rmSync(made, { recursive: true, force: true, maxRetries: 3 }));
    root = made;
    // So that a sandbox opens it for an agent that some program of the test's own starts.
    process.env.ACP_SUBAGENTS_TEST_AGENTS = root;
  }
  const folder = mkdtempSync(join(root, "agent-"));
  mkdirSync(journalsFolder(folder));
  const text = JSON.stringify(script);
  writeFileSync(scriptFile(folder), text);
  if (text.includes('"echo":"pid"')) tellOuterIds(folder);
  return folder;
}
