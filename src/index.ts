export type {
  Adapter,
  AgentInfo,
  Ask,
  Choice,
  Ending,
  Launch,
  Opening,
  RpcError,
  Sign,
  SignIn,
  SignInNeeds,
  Site,
  ToolFacts,
  Wire,
} from "./acpclient/adapter.js";
export { type ErrorCode, type Failure, failure, SubagentError } from "./acpclient/errors.js";
export type * from "./acpclient/events.js";
export { type Exit, type StopOptions, type Supervised, supervise } from "./acpclient/process/supervise.js";
export type {
  Attachment,
  Budget,
  CallbackContext,
  CheckFunction,
  Env,
  Level,
  McpServer,
  PermissionRequest,
  ProcessOptions,
  Question,
  Request,
  Rules,
  SandboxOptions,
  Schema,
  SessionOptions,
  Tool,
  Tools,
  TurnRequest,
  TurnSettings,
  TypedSchema,
  WorktreeOptions,
  WorktreeRef,
} from "./acpclient/request.js";
export { LEVELS } from "./acpclient/request.js";
export type { Attempt, Denial, Result, SandboxKind, WorktreeResult } from "./acpclient/result.js";
export { formatDuration, oneLine, plainText } from "./acpclient/text.js";
export type { Delivery } from "./acpclient/turn/steering.js";
export type { Turn } from "./acpclient/turn/turn.js";
export * from "./adapters/public.js";
export * from "./install/index.js";
export { checkLive, type LiveCheck, type LiveOptions, type LiveReport } from "./live/index.js";
export * from "./pool/index.js";
export { markUntrusted, progressLine, type ReportOptions, reportResult } from "./report.js";
export { run, start, validateRequest } from "./run.js";
export { listModels, openSession, type Session } from "./session.js";
export type { Discarded } from "./worktree/remove.js";
export {
  type CreateWorktreeOptions,
  createWorktree,
  listWorktrees,
  openWorktree,
  type Worktree,
} from "./worktree/worktree.js";
