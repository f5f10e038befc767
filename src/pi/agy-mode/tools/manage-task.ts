import { field, textResult } from "../../host/tools.js";
import type { Jobs } from "../jobs/jobs.js";
import type { AgyTool } from "./define.js";

interface Params {
  Action: "list" | "status" | "kill" | "send_input";
  TaskId?: string;
  Input?: string;
}

export function manageTask(jobs: Jobs): AgyTool<Params> {
  return {
    name: "manage_task",
    description: "List, inspect or kill background tasks and schedules, or send a line to a task's stdin.",
    properties: {
      Action: field("string", "What to do", { enum: ["list", "status", "kill", "send_input"] }),
      TaskId: field("string", "Such as task-1, timer-1 or cron-1. Needed except for list"),
      Input: field("string", "For send_input. A newline is added if it has none"),
    },
    required: ["Action"],
    subject: ({ Action = "", TaskId = "" }) => `${Action} ${TaskId}`,
    async run({ Action, TaskId, Input }) {
      if (Action === "list") {
        const summaries = jobs.list().map((job) => job.summary());
        return textResult(summaries.join("\n") || "There are no tasks or schedules.");
      }
      if (!TaskId?.trim()) throw new Error(`${Action} needs a TaskId. Action list shows them.`);
      const job = jobs.find(TaskId.trim());
      if (Action === "send_input") {
        if (Input === undefined) throw new Error("send_input needs Input.");
        job.send(Input.endsWith("\n") ? Input : `${Input}\n`);
        return textResult(`Sent to ${job.id}.`);
      }
      if (Action === "kill") await job.kill();
      return textResult(job.status());
    },
  };
}
