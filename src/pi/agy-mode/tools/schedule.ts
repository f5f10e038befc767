import { field, textResult } from "../../host/tools.js";
import type { Jobs } from "../jobs/jobs.js";
import { type Plan, Schedule } from "../jobs/schedule.js";
import type { AgyTool } from "./define.js";

const MAX_SECONDS = 10 * 365 * 86_400;

interface Params {
  Prompt: string;
  DurationSeconds?: number;
  CronExpression?: string;
  TimerCondition?: string;
  MaxIterations?: number;
  IsDaemon?: boolean;
}

export function schedule(jobs: Jobs): AgyTool<Params> {
  return {
    name: "schedule",
    description:
      "Have a message wake you later, once (DurationSeconds) or repeatedly (CronExpression). Returns at once, with an id that manage_task can kill. Schedules end with the session.",
    properties: {
      Prompt: field("string", "What the message will say"),
      DurationSeconds: field("number", "Seconds from now, at least 1"),
      CronExpression: field("string", "Five fields, in local time: minute hour day-of-month month day-of-week"),
      TimerCondition: field(
        "string",
        "What cancels a timer early: never (the default), any other message, or a message from this task or subagent id",
      ),
      MaxIterations: field("integer", "How often a cron fires; without end by default", { minimum: 0 }),
      IsDaemon: field("boolean", "A session with no user need not stay open for it"),
    },
    required: ["Prompt"],
    subject: ({ Prompt }) => Prompt,
    async run(params, { ctx }) {
      if (!params.DurationSeconds === !params.CronExpression) {
        throw new Error("Give exactly one of DurationSeconds (at least 1) and CronExpression.");
      }
      const kind = params.CronExpression ? "cron" : "timer";
      const plan = kind === "cron" ? await cronPlan(params) : timerPlan(params, jobs);
      jobs.checkRoom(kind);
      const job = jobs.add(kind, ctx, (slot) => new Schedule(slot, params.Prompt, plan));
      const ending = ctx.hasUI || job.isAwaited() ? "" : "\nThis session will not stay open for it.";
      return textResult(job.status() + ending, { taskId: job.id });
    },
  };
}

function timerPlan({ DurationSeconds = 0, TimerCondition, MaxIterations = 1, IsDaemon }: Params, jobs: Jobs): Plan {
  if (DurationSeconds < 1 || DurationSeconds > MAX_SECONDS)
    throw new Error(`DurationSeconds must be from 1 to ${MAX_SECONDS}.`);
  if (MaxIterations > 1) throw new Error("A timer fires once. MaxIterations goes with CronExpression.");
  const condition = TimerCondition?.trim() || "never";
  const sender = condition === "any" ? undefined : jobs.lookUp(condition);
  if (sender && sender.state !== "running") throw new Error(`There is nothing to wait for: ${sender.summary()}`);
  return {
    next: () => Date.now() + DurationSeconds * 1000,
    times: 1,
    cancelledBy: condition === "never" ? undefined : (sender?.id ?? condition),
    isAwaited: !IsDaemon,
  };
}

async function cronPlan({ CronExpression = "", TimerCondition, MaxIterations, IsDaemon }: Params): Promise<Plan> {
  if ((TimerCondition?.trim() || "never") !== "never") throw new Error("TimerCondition goes with DurationSeconds.");
  const fields = CronExpression.trim().split(/\s+/);
  if (fields.length !== 5) throw new Error(`CronExpression needs five fields, and has ${fields.length}.`);
  const { Cron } = await import("croner");
  const cron = new Cron(fields.join(" "));
  const next = (): number | undefined => cron.nextRun()?.getTime();
  if (next() === undefined) throw new Error(`No date matches ${CronExpression}.`);
  return { next, times: MaxIterations || Infinity, isAwaited: !IsDaemon && Boolean(MaxIterations) };
}
