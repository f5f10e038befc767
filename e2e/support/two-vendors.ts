import { realAgent } from "./real-agent.js";

/** Real Gemini CLI and Claude, each on its own scripted model, with one HOME, project and environment. */
export async function geminiAndClaude(t, scripts) {
  const gemini = await realAgent("gemini", scripts.gemini ?? (() => ({})));
  t.after(gemini.close);
  const claude = await realAgent("claude", (tools) => scripts.claude?.(tools, gemini.cwd) ?? {});
  t.after(claude.close);
  return { gemini, claude, cwd: gemini.cwd, env: { ...claude.env, ...gemini.env } };
}
