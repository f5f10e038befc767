import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

/** An MCP server with one tool, `save`, which writes its text to `file`. */
export function notesServer(file) {
  const server = new McpServer({ name: "notes", version: "1.0.0" });
  const inputSchema = z.object({ text: z.string() });
  server.registerTool("save", { description: "Saves a note.", inputSchema }, ({ text }) => {
    writeFileSync(file, text);
    return { content: [{ type: "text", text: "The note is saved." }] };
  });
  return server;
}
