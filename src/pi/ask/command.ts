import { listModels, oneLine, plainText, SubagentError } from "../../index.js";
import type { Context } from "../host/api.js";
import { tell } from "../host/screen.js";
import { DEFAULT_MODEL, type Key, readDefault, saveDefault } from "./config.js";
import { describeAgent, findRoute } from "./route.js";

const ALIASES = ["flash", "pro", "sonnet", "opus"];
const LIST = "List this account's models";
const TYPE = "Type an alias or id";

/** `/agy`: with a UI and no arguments it asks for the defaults. */
export async function agyCommand(args: string, ctx: Context): Promise<void> {
  try {
    const [, word, value] = /^(model|thinking)\s+(.+)$/.exec(args) ?? [];
    if (value) tell(ctx, save(ctx, word === "model" ? "defaultModel" : "defaultThinking", value));
    else if (args && args !== "status")
      throw new Error("Use /agy, /agy status, /agy model <name> or /agy thinking <level>.");
    else {
      if (!args && ctx.hasUI) await pick(ctx);
      tell(ctx, await status(ctx));
    }
  } catch (error) {
    tell(
      ctx,
      plainText(`${(error as Error).message}${error instanceof SubagentError ? ` ${error.hint}` : ""}`),
      "error",
    );
  }
}

function save(ctx: Context, key: Key, value: string): string {
  return `${key} is now ${oneLine(value)}, in ${saveDefault(ctx.cwd, key, value)}.`;
}

/** Dismissing a dialog keeps that default. */
async function pick(ctx: Context): Promise<void> {
  const now = (key: Key): string | undefined => readDefault(ctx.cwd, key)?.value;
  let model = await ctx.ui.select(`Default model (now ${oneLine(now("defaultModel") ?? DEFAULT_MODEL)})`, [
    ...ALIASES,
    LIST,
    TYPE,
  ]);
  if (model === LIST) model = await pickOffered(ctx);
  if (model === TYPE) model = await ctx.ui.input("Default model", "such as 3.1 pro");
  if (model?.trim()) save(ctx, "defaultModel", model);
  const thinking = await ctx.ui.select(`Default thinking (now ${now("defaultThinking") ?? "the model's usual"})`, [
    "low",
    "medium",
    "high",
  ]);
  if (thinking) save(ctx, "defaultThinking", thinking);
}

async function pickOffered(ctx: Context): Promise<string | undefined> {
  const agent = await findRoute();
  tell(ctx, `Asking ${describeAgent(agent)} for its models.`);
  const models = await listModels(agent, { cwd: ctx.cwd });
  const labels = models.map(({ id, label }) => oneLine(`${label} (${id})`));
  return models[labels.indexOf((await ctx.ui.select("Default model", labels)) ?? "")]?.id;
}

async function status(ctx: Context): Promise<string> {
  const line = (key: Key, otherwise: string): string => {
    const set = readDefault(ctx.cwd, key);
    return `${key}: ${set ? `${oneLine(set.value)} (from ${set.file})` : otherwise}`;
  };
  const route = await findRoute().then(
    (agent) => `Route: ${describeAgent(agent)}`,
    (error: Error) => plainText(error.message),
  );
  return [line("defaultModel", DEFAULT_MODEL), line("defaultThinking", "the model's usual"), route].join("\n");
}
