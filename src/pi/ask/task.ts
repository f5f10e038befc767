import { leadsInto, placesOf } from "../../acpclient/paths.js";
import { formatDuration, type Rules, type Task } from "../../index.js";
import type { Context } from "../host/api.js";
import { resolvePath } from "../host/config-file.js";
import { DEFAULT_MODEL, readDefault } from "./config.js";
import { recallConversation, type Target } from "./conversations.js";
import { findRoute, isAntigravity } from "./route.js";
import { type AskParams, DEFAULT_MINUTES, THINKING_LEVELS } from "./tool.js";
import { transcript } from "./transcript.js";

const ENDS_IN_LEVEL = new RegExp(`\\b(${THINKING_LEVELS.join("|")})\\W*$`, "i");

/** Each choice comes from the call, else from the conversation that it continues, else from the user's defaults. */
export async function chooseTarget(params: AskParams, ctx: Context): Promise<Target> {
  const { thinking = params.effort, effort = thinking } = params;
  if (thinking !== effort) throw new Error(`thinking is ${thinking} and effort is ${effort}. Give only one.`);
  const earlier = params.conversationId ? recallConversation(ctx, params.conversationId) : undefined;
  const named = params.agent
    ?.trim()
    .toLowerCase()
    .replace(/^antigravity$/, "agy");
  const isSame = earlier && (!named || named === earlier.agent || (named === "agy" && isAntigravity(earlier.agent)));
  if (earlier && !isSame)
    throw new Error(`That conversation is with ${earlier.agent}, so ${named} cannot continue it.`);
  const agent = earlier?.agent ?? (!named || named === "agy" ? await findRoute() : named);
  const cwd = params.cwd ? resolvePath(ctx.cwd, params.cwd) : (earlier?.cwd ?? ctx.cwd);

  const asked = params.model?.trim() || undefined;
  if (earlier && !asked) return { ...earlier, cwd, effort: effort ?? earlier.effort };
  if (!isAntigravity(agent)) return { agent, cwd, model: asked, effort };
  const model = asked ?? readDefault(ctx.cwd, "defaultModel")?.value ?? DEFAULT_MODEL;
  const usualEffort = ENDS_IN_LEVEL.test(model) ? undefined : readDefault(ctx.cwd, "defaultThinking")?.value;
  return { agent, cwd, model, effort: effort ?? usualEffort };
}

export function toTask(params: AskParams, { cwd, model, effort }: Target, ctx: Context): Task {
  const { prompt, mode, digest = mode === "plan", timeoutMinutes = DEFAULT_MINUTES, includeContext } = params;
  if (!prompt.trim()) throw new Error("The prompt is empty.");
  if (timeoutMinutes <= 0) throw new Error("timeoutMinutes must be above 0.");
  const timeoutMs = Math.ceil(timeoutMinutes * 60_000);
  const notes = [
    mode === "plan" &&
      "This task is read-only: edits and commands will be refused. Describe changes, and do not make them.",
    mode !== "plan" &&
      mode !== "workspace" &&
      !ctx.hasUI &&
      "You may edit files in the project. Commands will be refused.",
    digest && "Use compact digests, not full file contents.",
    includeContext && "The attached conversation is background; the task is what stands above.",
    `You will be stopped after ${formatDuration(timeoutMs)}, so answer before then.`,
  ];
  return {
    prompt: `${prompt}\n\n(${notes.filter(Boolean).join(" ")})`,
    cwd,
    model,
    effort,
    timeoutMs,
    resume: params.conversationId || undefined,
    allow: rulesFor(mode, cwd, ctx.cwd),
    attachments: includeContext ? [{ name: "conversation.md", mimeType: "text/markdown", data: transcript(ctx) }] : [],
  };
}

/** The model chooses `cwd`, so what may be edited follows from the project alone. */
function rulesFor(mode: AskParams["mode"], cwd: string, project: string): Rules {
  if (mode === "plan") return { level: "read", readFolders: [project] };
  if (mode === "workspace") {
    if (leadsInto(placesOf(project, project), cwd, project)) return { level: "workspace", editFolders: [project] };
    throw new Error(`The mode workspace works only inside the project, ${project}.`);
  }
  return cwd === project ? { level: "edit" } : { level: "read", editFolders: [project] };
}
