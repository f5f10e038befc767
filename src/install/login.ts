import type { SignIn } from "../acpclient/adapter.js";
import { SubagentError } from "../acpclient/errors.js";
import type { Env } from "../acpclient/request.js";
import { abortReason } from "../acpclient/waiting.js";
import { type AgentRef, resolveAgent } from "../adapters/index.js";
import { CALLBACK, checkFields, ENV, SIGNAL, TEXT } from "../request/check-fields.js";
import type { SignInLink } from "./antigravity/browser-flow.js";
import { AUTH_METHODS, type AuthMethod } from "./antigravity/methods.js";
import { signInOf } from "./doctor.js";

export interface LoginOptions {
  /** Antigravity's auth type. Default: the selected one, else `gemini-api-key`. */
  method?: AuthMethod;
  /** The Google Cloud project and its location, for `agent-platform` and `oauth-business`. */
  project?: string;
  location?: string;
  /** Shows a link to the user. The two browser methods need it. */
  onLink?: (link: SignInLink) => void;
  /** Added to the host's environment. */
  env?: Env;
  signal?: AbortSignal;
}

/** `hint` holds the vendor's own sign-in command, for the agents that `login` does not sign in itself. */
export interface Login extends SignIn {
  agent: string;
  /** Whether a setting was changed. */
  changed: boolean;
  /** Antigravity's selected auth type, and the file that says so. */
  method?: AuthMethod;
  settingsFile?: string;
  /** What Google's terms say of a personal sign-in, if that is the method. */
  terms?: string;
}

export async function login(ref: AgentRef, options: LoginOptions): Promise<Login> {
  checkFields(options, {
    method: [`one of ${AUTH_METHODS.join(", ")}`, (value) => AUTH_METHODS.some((name) => name === value)],
    project: TEXT,
    location: TEXT,
    onLink: CALLBACK,
    env: ENV,
    signal: SIGNAL,
  });
  if (options.signal?.aborted) throw abortReason(options.signal);
  const site = { env: { ...process.env, ...options.env }, cwd: process.cwd() };
  const resolved = resolveAgent(ref, site.env);
  const { name, signInHint } = resolved.adapter;
  if (name === "agy") {
    // An adapter's own `home` shows only in its launch. By name, a key can be selected before the server is installed.
    if (typeof ref !== "string") Object.assign(site.env, (await ref.locate(site)).env);
    return (await import("./antigravity/sign-in.js")).signInToAntigravity(resolved, site, options);
  }

  const signIn = await signInOf(resolved.adapter, site);
  const hint = signIn.hint ?? signInHint ?? `Sign in as the documentation of ${name} says.`;
  if (options.method ?? options.project ?? options.location) {
    throw new SubagentError("invalid_request", "Only agy takes a method, a project or a location.", hint);
  }
  return { agent: name, ...signIn, hint, changed: false };
}
