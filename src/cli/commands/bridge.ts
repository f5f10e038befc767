import type { Command } from "commander";

export function register(program: Command): void {
  program
    .command("bridge")
    .description("serve ACP over stdio on top of the agy CLI's print mode")
    .option("--binary <path>", "the agy program (default: AGY_BIN, then agy on PATH)")
    .addHelpText(
      "after",
      `
An editor or any other ACP client starts this command as its agent:
  acpx --agent "subagent bridge" exec "Explain src/"

It needs agy 1.1.15 or later. AGY_EXTRA_ARGS adds flags such as --sandbox.`,
    )
    .action(async ({ binary }: { binary?: string }) => {
      const { serveStandalone } = await import("../../bridge/standalone.js");
      await serveStandalone(binary);
    });
}
