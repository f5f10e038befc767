// Serves the notes server over stdio. Its arguments: the file that notes are saved to, and a start-up delay in ms.
import { setTimeout as sleep } from "node:timers/promises";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { notesServer } from "./notes.mjs";

await sleep(Number(process.argv[3] ?? 0));
await notesServer(process.argv[2]).connect(new StdioServerTransport());
