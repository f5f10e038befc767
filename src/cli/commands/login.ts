import type { Command } from "commander";
import type { LoginOptions } from "../../index.js";
import { interruptSignal } from "../interrupt.js";

export function register(program: Command): void {
  program
    .command("login")
    .description("sign Antigravity in, or show another agent's own sign-in command")
    .argument("<agent>", "an agent's name")
    .option("--method <name>", "switch agy to gemini-api-key, agent-platform, oauth-business or oauth-personal")
    .option("--project <id>", "the Google Cloud project, for agent-platform and oauth-business")
    .option("--location <region>", "its location")
    .addHelpText(
      "after",
      `
Without --method, agy keeps the method that is selected; if none is, it selects gemini-api-key (set GEMINI_API_KEY).
Google's terms forbid using a personal sign-in (oauth-personal) through third-party software such as this.`,
    )
    .action(async (agent: string, options: LoginOptions) => {
      const { loginAndShow } = await import("../setup/login-display.js");
      process.exitCode = await loginAndShow(agent, { ...options, signal: interruptSignal() });
    });
}
