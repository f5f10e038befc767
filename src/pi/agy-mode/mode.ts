import type { Context, Pi, RunStart } from "../host/api.js";
import { tell } from "../host/screen.js";
import { hasTool } from "../host/tools.js";
import { Indicator } from "./indicator.js";
import { Jobs } from "./jobs/jobs.js";
import { renderNotification } from "./jobs/notification.js";
import { systemPrompt } from "./prompt.js";
import { appliesTo, parseSetting, readSetting, SETTINGS, saveSetting } from "./setting.js";
import { type AgyTool, toPiTool } from "./tools/define.js";
import { agyTools } from "./tools/index.js";

/** Keeps the session's tools, prompt and indicator in step with the setting and the model. */
export class AgyMode {
  readonly #indicator = new Indicator();
  readonly #jobs: Jobs;
  readonly #tools: AgyTool<never>[];
  readonly #registered = new Set<string>();
  readonly #told = new Set<string>();

  constructor(private readonly pi: Pi) {
    this.#jobs = new Jobs(pi, (ctx, running) => this.#indicator.showJobs(ctx, running));
    this.#tools = agyTools(pi, this.#jobs);
    pi.registerMessageRenderer("agy-notification", renderNotification);
    pi.registerCommand("agy-mode", {
      description: `Give the model Antigravity's tool names: ${SETTINGS.join(", ")}`,
      // With a suggestion on show, Enter would take that and not run the command.
      getArgumentCompletions: (prefix) =>
        SETTINGS.filter((value) => value.startsWith(prefix) && !parseSetting(prefix)).map((value) => ({
          value,
          label: value,
        })),
      handler: async (args, ctx) => this.#command(args.trim(), ctx),
    });
  }

  /** Returns those of our tools that are now declared. */
  sync(ctx: Context): AgyTool<never>[] {
    const { setting, problems } = readSetting(this.pi, ctx);
    for (const problem of problems) {
      if (!this.#told.has(problem)) tell(ctx, problem, "warning");
      this.#told.add(problem);
    }
    const declared = this.#declare(appliesTo(setting, ctx.model) ? this.#usableTools() : []);
    this.#indicator.showMode(ctx, declared.length > 0 ? setting : undefined);
    return declared;
  }

  startRun(run: RunStart, ctx: Context): void {
    if (run.messageType === "custom") this.#jobs.noteMessage((run.message?.details as { id?: unknown })?.id);
    const tools = this.sync(ctx);
    const options = run.systemPromptOptions;
    if (tools.length === 0 || options.customPrompt || options.forceSystemPrompt !== undefined) return;
    const shown = this.pi.getActiveTools().filter((name) => !tools.some((tool) => tool.wraps === name));
    const otherRules = [...shown.flatMap((name) => options.toolGuidelines[name] ?? []), ...options.promptGuidelines];
    options.customPrompt = systemPrompt(ctx, shown, otherRules);
  }

  // Other extensions may register or switch off a target at any time.
  #usableTools(): AgyTool<never>[] {
    const active = this.pi.getActiveTools();
    const callable = this.pi
      .getAllTools()
      .filter(({ name, exposure }) =>
        exposure === "direct" ? active.includes(name) : exposure === "codemode" || exposure === "deferred",
      );
    return this.#tools.filter(({ wraps }) => !wraps || callable.some(({ name }) => name === wraps));
  }

  /** Leaves alone every name that is not ours, such as another extension's `schedule`. */
  #declare(wanted: AgyTool<never>[]): AgyTool<never>[] {
    for (const tool of wanted) {
      if (this.#registered.has(tool.name) || hasTool(this.pi, tool.name)) continue;
      this.pi.registerTool(toPiTool(tool));
      this.#registered.add(tool.name);
    }
    const ours = wanted.filter(({ name }) => this.#registered.has(name));
    const before = this.pi.getActiveTools();
    const after = [...before.filter((name) => !this.#registered.has(name)), ...ours.map(({ name }) => name)];
    if (after.length !== before.length || after.some((name) => !before.includes(name))) this.pi.setActiveTools(after);
    // Pi drops the names that its `--tools` list leaves out.
    const active = this.pi.getActiveTools();
    return ours.filter(({ name }) => active.includes(name));
  }

  #command(word: string, ctx: Context): void {
    const chosen = parseSetting(word);
    if (word && !chosen) {
      tell(ctx, `${JSON.stringify(word)} is not an agy mode. Use /agy-mode ${SETTINGS.join("|")}.`, "error");
      return;
    }
    try {
      if (chosen) saveSetting(this.pi, chosen);
    } catch (error) {
      tell(ctx, `Set for this session only. ${(error as Error).message}`, "warning");
    }
    const state = this.sync(ctx).length > 0 ? "active" : "not active";
    const { setting, source } = readSetting(this.pi, ctx);
    tell(ctx, `agy mode: ${setting} (from ${source}); ${state} for ${ctx.model?.id ?? "no model"}.`);
  }
}
