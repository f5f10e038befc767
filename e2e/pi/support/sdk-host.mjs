// Runs pi in this process, as a subagent extension does: sdk-host.mjs <prompt>. It neither binds the extensions nor
// sends them a shutdown, and then stays for a while, as its host would.
import { setTimeout as sleep } from "node:timers/promises";
import { createAgentSession, SessionManager } from "@earendil-works/pi-coding-agent";

const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory() });
await session.prompt(process.argv[2]);
console.log(session.getLastAssistantText());
session.dispose();
await sleep(2500);
