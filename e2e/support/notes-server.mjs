// An MCP server over stdio with one tool, `save`, which writes its text to the file named on the command line.
import { writeFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const server = new McpServer({ name: "notes", version: "1.0.0" });
server.registerTool("save", { description: "Saves a note.", inputSchema: z.object({ text: z.string() }) }, ({ text }) => {
  writeFileSync(process.argv[2], text);
  return { content: [{ type: "text", text: "The note is saved." }] };
});
await server.connect(new StdioServerTransport());
