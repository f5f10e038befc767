// Serves the notes server over stdio. Its one argument is the file that notes are saved to.
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { notesServer } from "./notes.mjs";

await notesServer(process.argv[2]).connect(new StdioServerTransport());
