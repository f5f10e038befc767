// Stands for an MCP server that runs outside the sandbox: relay <socket>
import { connect } from "node:net";

const socket = connect(process.argv[2] as string);
process.stdin.pipe(socket).pipe(process.stdout);
socket.on("close", () => process.stdin.destroy());
