import type { Pi } from "../../host/api.js";
import type { Jobs } from "../jobs/jobs.js";
import { askQuestion } from "./ask-question.js";
import type { AgyTool } from "./define.js";
import { manageTask } from "./manage-task.js";
import { readUrlContent, searchWeb, sendMessage } from "./relays.js";
import { replaceFileContent } from "./replace-file-content.js";
import { runCommand } from "./run-command.js";
import { schedule } from "./schedule.js";
import { viewFile } from "./view-file.js";
import { writeToFile } from "./write-to-file.js";

export function agyTools(pi: Pi, jobs: Jobs): AgyTool<never>[] {
  return [
    viewFile,
    runCommand(pi, jobs),
    writeToFile(pi),
    replaceFileContent,
    askQuestion,
    manageTask(jobs),
    schedule(jobs),
    searchWeb,
    readUrlContent,
    sendMessage,
  ];
}
