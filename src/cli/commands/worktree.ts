import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Command } from "commander";
import { projectTop } from "../../acpclient/paths.js";
import { listWorktrees, oneLine, openWorktree, plainText, type Worktree } from "../../index.js";
import { columnsFor } from "../columns.js";
import { stdout } from "../output.js";

const ID = "as `subagent worktree list` shows it";

export function register(program: Command): void {
  const command = program.command("worktree").description("list, read, apply or discard the work of earlier runs");
  command
    .command("list")
    .description("list this repository's worktrees, or outside a repository all")
    .option("--all", "list those of all repositories")
    .option("--json", "print a JSON array")
    .action(list);
  command
    .command("diff")
    .description("print a worktree's changes, as its files are now")
    .argument("<id>", ID)
    .action(async (id: string) => {
      const diff = await (await openWorktree(id)).diff();
      stdout.write(process.stdout.isTTY ? plainText(diff) : diff);
    });
  command
    .command("open")
    .description("give it copies of your dependencies, and print its folder")
    .argument("<id>", ID)
    .action(async (id: string) => {
      const worktree = await openWorktree(id);
      await worktree.copyDependencies();
      stdout.write(`${plainText(worktree.cwd)}\n`);
    });
  command
    .command("apply")
    .description("merge them into your files; on a conflict nothing changes")
    .argument("<id>", ID)
    .action(apply);
  command
    .command("discard")
    .description("remove a worktree and its branch, and say how to get back what was not applied")
    .argument("<id...>", ID)
    .action(async (ids: string[]) => {
      for (const worktree of await Promise.all(ids.map(openWorktree))) {
        stdout.write(`${plainText((await worktree.discard()).notice ?? `Removed the worktree ${worktree.id}.`)}\n`);
      }
    });
}

async function list({ all, json }: { all?: boolean; json?: boolean }): Promise<void> {
  const isInRepository = existsSync(join(projectTop(process.cwd()), ".git"));
  const found = await listWorktrees(all || !isInRepository ? {} : { cwd: "." });
  if (json) return void stdout.write(`${JSON.stringify(found, null, 2)}\n`);
  if (found.length === 0) return void process.stderr.write("There are no worktrees.\n");
  const cellsOf = ({ id, inUse, agent, createdAt, task }: Worktree): string[] =>
    [id, inUse ? "in use" : "idle", agent, `${createdAt.slice(0, 16)}Z`, task].map((cell) => oneLine(cell ?? "-", 80));
  const heading = ["ID", "STATE", "AGENT", "MADE", "TASK"];
  const line = columnsFor([heading, ...found.map(cellsOf)]);
  const details = ({ cwd, sessionId }: Worktree): string =>
    line(["", oneLine(sessionId ? `${cwd}, session ${sessionId}` : cwd, 1000)]);
  stdout.write(line(heading) + found.map((one) => line(cellsOf(one)) + details(one)).join(""));
}

async function apply(id: string): Promise<void> {
  const { changedFiles } = await (await openWorktree(id)).apply();
  const lines = changedFiles.map((file) => `changed: ${oneLine(relative(".", file), 1000)}\n`);
  stdout.write(lines.join("") || "Your files have all of its changes already.\n");
  process.stderr.write(`To remove the worktree: subagent worktree discard ${oneLine(id)}\n`);
}
