import { visible } from "../../host/screen.js";
import { field, textResult } from "../../host/tools.js";
import { type AgyTool, type Call, forward } from "./define.js";

interface Question {
  question: string;
  options?: string[];
  is_multi_select?: boolean;
}

const QUESTIONNAIRE = "ask_user_question";
const OTHER = "Type another answer";
const DONE = "Done";

export const askQuestion: AgyTool<{ questions?: Question[] }> = {
  name: "ask_question",
  sequential: true,
  description:
    "Ask the user to decide something that you cannot find out. They can always type an answer of their own.",
  properties: {
    questions: {
      type: "array",
      items: {
        type: "object",
        properties: {
          question: field("string", "The question"),
          options: { type: "array", description: "Two or more answers to choose from", items: { type: "string" } },
          is_multi_select: field("boolean", "Several may be chosen"),
        },
        required: ["question"],
      },
    },
  },
  required: [],
  subject: ({ questions }) => questions?.[0]?.question,
  async run({ questions = [] }, call) {
    if (questions.length === 0) throw new Error("Give at least one question.");
    const { ctx } = call;
    if (!ctx.hasUI) return textResult("Nobody can answer in this session. Assume what is sensible, say so, and go on.");
    if (ctx.tools.some(({ name }) => name === QUESTIONNAIRE) && questions.length <= 4 && questions.every(fits)) {
      return forward(call, QUESTIONNAIRE, { questions: questions.map(toQuestionnaire) });
    }
    const pairs: string[] = [];
    for (const question of questions) {
      const answer = call.signal?.aborted ? undefined : await ask(question, call);
      pairs.push(`Q: ${question.question}\nA: ${answer || "(skipped)"}`);
    }
    return textResult(pairs.join("\n\n"));
  },
};

async function ask(question: Question, { ctx, signal }: Call): Promise<string | undefined> {
  const { options = [], is_multi_select: several } = question;
  const title = visible(question.question);
  const typed = (): Promise<string | undefined> => ctx.ui.input(title, visible(options[0] ?? ""), { signal });
  if (options.length < 2) return typed();
  const answers = new Set<string>();
  for (;;) {
    const mark = (option: string): string => (several ? `[${answers.has(option) ? "x" : " "}] ` : "");
    const labels = options.map((option) => mark(option) + visible(option));
    const choice = await ctx.ui.select(title, [...labels, OTHER, ...(several ? [DONE] : [])], { signal });
    if (choice === undefined) return undefined;
    if (several && choice === DONE) return [...answers].join(", ");
    const answer = options[labels.indexOf(choice)] ?? (await typed());
    if (!several) return answer;
    if (answer && !answers.delete(answer)) answers.add(answer);
  }
}

/** Whether the questionnaire of rpiv-ask-user-question can hold the question. */
function fits({ options = [] }: Question): boolean {
  return options.length >= 2 && options.length <= 4 && options.every((one) => one.length <= 60 && one !== "Other");
}

function toQuestionnaire({ question, options = [], is_multi_select = false }: Question, index: number): object {
  return {
    question,
    header: `Question ${index + 1}`,
    options: options.map((label) => ({ label, description: "" })),
    multiSelect: is_multi_select,
  };
}
