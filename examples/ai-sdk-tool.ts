// Hands a subagent to the Vercel AI SDK as a tool. The orchestrator is any model behind an OpenAI-compatible address:
// MODEL_URL, MODEL_NAME and MODEL_API_KEY say which.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { reportResult, run } from "acp-subagents";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [question = "What does this project do?", agent = "agy"] = process.argv.slice(2);
const { MODEL_URL: baseURL = "https://api.openai.com/v1", MODEL_NAME = "gpt-5.5", MODEL_API_KEY: apiKey } = process.env;

const investigate = tool({
  description: "Has a coding agent read this repository and answer one question about it.",
  inputSchema: z.object({ task: z.string() }),
  async execute({ task }, { abortSignal }) {
    const instructions = "You investigate code. Answer briefly, and name the files that show it.";
    const result = await run(agent, { prompt: task, instructions, budget: { toolCalls: 50 }, signal: abortSignal });
    // This words a failure as one, and marks the agent's own words as untrusted.
    return reportResult(result);
  },
});

const model = createOpenAICompatible({ name: "orchestrator", baseURL, apiKey })(MODEL_NAME);
const { text } = streamText({ model, prompt: question, tools: { investigate }, stopWhen: stepCountIs(10) });
console.log(await text);
