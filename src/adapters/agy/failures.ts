import type { Ending, RpcError } from "../../acpclient/adapter.js";
import { type Failure, failure } from "../../acpclient/errors.js";
import { modelFailure, quotaFailure } from "../../acpclient/model-failure.js";
import { oneLine } from "../../acpclient/text.js";
import { asString, asWire } from "../../acpclient/wire/values.js";
import { errorInLastChunk, errorInLastLines } from "../shared/error-text.js";
import { AGY_SIGN_IN } from "./preflight.js";

const OPENINGS = [
  String.raw`Usage Limit Reached\s+You have reached your current quota`,
  "Agent execution error: ",
  "Agent connection was lost and could not be re-established",
  "The MCP server '[^'\\n]*' failed to initialize",
].join("|");
const ERROR_START = new RegExp(String.raw`^\s*(?:${OPENINGS})`);
const ERROR_LINES = new RegExp(String.raw`(?<=^|\n)(?:${OPENINGS}).*$`);

export function failureInText(ending: Ending): Failure | undefined {
  const text = errorInLastChunk(ending, ERROR_START) ?? errorInLastLines(ending, ERROR_LINES);
  return text === undefined ? undefined : classify(text);
}

function classify(text: string): Failure {
  if (text.startsWith("Usage Limit")) return quotaFailure(text);
  if (text.startsWith("Agent connection")) {
    return failure("crashed", oneLine(text, 600), "The server lost its harness. Run again, with `resume` to go on.");
  }
  if (text.startsWith("The MCP server")) {
    const hint = "Mend or remove that server, in `mcpServers` or in ~/.gemini/config/mcp_config.json.";
    return failure("agent_error", oneLine(text, 600), hint);
  }
  return modelFailure(text, `Check the key or sign in again. ${AGY_SIGN_IN}`);
}

export function failureInReply({ code, message, data }: RpcError): Failure | undefined {
  const details = asString(asWire(data).details) ?? "";
  const reason = asString(asWire(data).reason);
  if (details.includes("localharness binary")) return harnessMissing();
  const text = [message, details].find((part) => ERROR_START.test(part));
  if (text) return classify(text.trim());
  if (code === -32000 && (reason === "onboarding_failed" || reason === "logged_out")) {
    return failure("auth_required", oneLine(message, 600), AGY_SIGN_IN);
  }
  return undefined;
}

// These are anchored to the start of the line's own message, as stderr may also carry dumps of the conversation.
const LOG_PREFIX = String.raw`^(?:[IWEF]\d{4} [^\]]*\] )?`;
const SIGN_IN_STARTED = new RegExp(
  `${LOG_PREFIX}(?:Open the following link to (?:authenticate|choose)|Credentials missing or invalid\\. Launching browser)`,
);
const NO_AVX = new RegExp(`${LOG_PREFIX}FATAL ERROR: This binary was compiled with avx`);
const NO_IPV6 = new RegExp(`${LOG_PREFIX}Check failed: loopback6_ok`);

/** With a dead token the server does not fail: it prints a link and waits five minutes for a browser. */
export function failureInLog(line: string): Failure | undefined {
  if (SIGN_IN_STARTED.test(line)) {
    return failure("auth_required", "Antigravity is signed out: it asked for a sign-in in the browser.", AGY_SIGN_IN);
  }
  if (NO_AVX.test(line)) {
    const hint = "Use a machine with AVX, or expose the host's CPU to the virtual machine.";
    return failure("unsupported_platform", "Antigravity's server needs a processor with AVX.", hint);
  }
  if (NO_IPV6.test(line)) {
    const hint = "Enable it, or give PI_ACP_AGY_CMD the arguments `--uid= --enforce_kernel_ipv6_support=false`.";
    return failure("unsupported_platform", "Antigravity's server needs IPv6 on the loopback interface.", hint);
  }
  return undefined;
}

function harnessMissing(): Failure {
  return failure(
    "not_installed",
    "Antigravity's server cannot find localharness_external, which belongs beside it.",
    "Run `subagent install agy --force`, or set ANTIGRAVITY_HARNESS_PATH.",
  );
}
