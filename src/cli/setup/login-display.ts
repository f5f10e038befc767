import { createInterface, type Interface } from "node:readline";
import { type LoginOptions, login, type SignInLink, type SubagentError } from "../../index.js";
import { EXIT } from "../exit.js";
import { say } from "./say.js";

/** Signs in, talking to the person on stderr and stdin. Resolves with the exit code. */
export async function loginAndShow(agent: string, options: LoginOptions): Promise<number> {
  let input: Interface | undefined;
  let termsShown = false;

  function onLink({ url, terms, finish }: SignInLink): void {
    if (terms) say(`${terms}\nPress Ctrl-C to stop here.\n`);
    termsShown ||= !!terms;
    say(`Open this link in a browser:\n\n${url}\n`);
    input?.close();
    const remedy = finish
      ? "its last page will not load. Paste that page's address here"
      : "forward the link's port with ssh -L";
    say(`If the browser is on another machine, ${remedy}.`);
    if (!finish) return;
    input = createInterface({ input: process.stdin }).on("line", (line) => {
      if (line.trim()) finish(line).catch(({ message, hint }: SubagentError) => say(`${message} ${hint}`));
    });
  }

  const outcome = await login(agent, { ...options, onLink }).finally(() => input?.close());
  const { state, method, detail, hint, terms } = outcome;
  if (outcome.changed) say(`Selected ${method} in ${outcome.settingsFile}`);
  say(state === "ready" ? `${outcome.agent} is signed in. ${detail}` : detail);
  if (terms && !termsShown) say(terms);
  if (hint) say(state === "ready" ? `To sign in again: ${hint}` : hint);
  return state === "ready" || method ? EXIT.success : EXIT.notReady;
}
