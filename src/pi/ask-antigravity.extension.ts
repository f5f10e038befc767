import type { Asker } from "./ask/asker.js";
import { renderAnswer } from "./ask/display.js";
import { type AskParams, askTool, MESSAGE_TYPE, TOOL_NAME } from "./ask/tool.js";
import type { Context, Pi } from "./host/api.js";
import { tell } from "./host/screen.js";
import { afterLoading } from "./host/start.js";
import { hasTool } from "./host/tools.js";

/** Lets pi's model hand a task to Antigravity or another agent. The library loads on first use, not with pi. */
export default function askAntigravity(pi: Pi): void {
  let asker: Promise<Asker> | undefined;
  const load = (ctx: Context): Promise<Asker> => {
    asker ??= import("./ask/asker.js").then(({ Asker }) => new Asker(pi, ctx));
    return asker;
  };
  afterLoading(pi, (ctx) => {
    if (hasTool(pi, TOOL_NAME)) {
      tell(ctx, `Another extension provides ${TOOL_NAME}. To use acp-subagents' own, \`pi remove\` it.`, "warning");
      return;
    }
    pi.registerTool<AskParams>({
      ...askTool,
      execute: async (_id, params, signal, onUpdate, live) => (await load(live)).ask(params, signal, onUpdate),
    });
    pi.registerMessageRenderer(MESSAGE_TYPE, ({ content, details }, { expanded }, theme) =>
      renderAnswer(theme, String(content), details, expanded),
    );
    pi.registerCommand("agy", {
      description: "Pick Antigravity's default model and thinking, or show its status",
      handler: async (args, live) => (await import("./ask/command.js")).agyCommand(args.trim(), live),
    });
    pi.registerCommand("agy-stop", {
      description: "Stop a background AskAntigravity run: [id prefix | all]",
      handler: async (args, live) => tell(live, await (await load(live)).stop(args.trim())),
    });
  });
}
