import { RequestError } from "@agentclientprotocol/sdk/unstable";
import { type ErrorCode, type Failure, failure, toFailure } from "../acpclient/errors.js";
import type { Usage } from "../acpclient/events.js";

const INTERNAL_ERROR = -32603;
const RPC_CODES: Partial<Record<ErrorCode, number>> = {
  auth_required: -32000,
  resume_failed: -32002,
  invalid_request: -32602,
  unknown_model: -32602,
};

/** The message serves any client. Ours reads the failure itself from `data`. */
export function errorReply(reason: Failure, usage?: Usage): RequestError {
  const { code, message, hint } = reason;
  const data = { failure: failure(code, message, hint, reason), usage };
  return new RequestError(RPC_CODES[code] ?? INTERNAL_ERROR, `${message} ${hint}`, data);
}

/** Wraps a request's handler, so that whatever it throws becomes such a reply. */
export function replying<Context, Reply>(
  handler: (context: Context) => Reply | Promise<Reply>,
): (context: Context) => Promise<Reply> {
  return async (context) => {
    try {
      return await handler(context);
    } catch (error) {
      throw error instanceof RequestError ? error : errorReply(toFailure(error));
    }
  };
}
