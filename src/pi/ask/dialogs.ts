import { oneLine, type PermissionRequest, type Task } from "../../index.js";
import type { Context } from "../host/api.js";
import { visible } from "../host/screen.js";

// A background run's dialog can open under the user's fingers, so Enter alone denies.
const CHOICES = ["Deny", "Allow once"];

/** Puts subagents' requests to the user, one at a time: pi shows only its latest dialog. */
export class Dialogs {
  #last: Promise<unknown> = Promise.resolve();

  /** With no UI there are no callbacks, and in `plan` no way to grant more. */
  callbacks(ctx: Context, who: string, isPlan: boolean): Pick<Task, "onPermission" | "onQuestion"> {
    if (!ctx.hasUI) return {};
    const onQuestion: Task["onQuestion"] = async ({ text, options }, { signal }) => {
      const title = `${who} asks:\n${visible(text)}`;
      if (options.length === 0) return this.#inTurn(signal, () => ctx.ui.input(title, "", { signal }));
      const labels = options.map(({ label }, index) => `${index + 1}. ${oneLine(label)}`);
      const choice = await this.#inTurn(signal, () => ctx.ui.select(title, labels, { signal }));
      return options[labels.indexOf(choice ?? "")]?.id;
    };
    const onPermission: Task["onPermission"] = async (request, { signal }) =>
      (await this.#inTurn(signal, () => ctx.ui.select(describe(who, request), CHOICES, { signal }))) === "Allow once";
    return isPlan ? { onQuestion } : { onQuestion, onPermission };
  }

  #inTurn(signal: AbortSignal, show: () => Promise<string | undefined>): Promise<string | undefined> {
    const choice = this.#last.then(() => (signal.aborted ? undefined : show()));
    this.#last = choice.catch(() => {});
    return choice;
  }
}

/** Shows whole what would be done. The title is the agent's own account of it, so it stands in only when there is nothing else. */
function describe(who: string, request: PermissionRequest): string {
  const { kind, title, command, commandCwd, mcpTool, paths, input, reason } = request;
  const located = command && commandCwd ? `${command}\nin ${commandCwd}` : command;
  const facts = located ?? (mcpTool ? `${mcpTool} ${JSON.stringify(input ?? {})}` : paths.join("\n"));
  const shown = facts || [title, input && JSON.stringify(input)].filter(Boolean).join("\n");
  const verb = command ? "run" : mcpTool || kind === "other" ? "use" : kind;
  const quoted = visible(shown)
    .replace(/\n\s*\n/g, "\n")
    .replace(/^/gm, "│ ");
  return `${who} asks to ${verb}:\n${quoted}\nNot granted by default: ${oneLine(reason)}`;
}
