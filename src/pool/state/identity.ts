import { fingerprint } from "../../acpclient/fingerprint.js";
import { holdsSecret, secretsIn, secretsOfServer } from "../../acpclient/outlet/secrets.js";
import { rulesOf } from "../../acpclient/permissions/policy.js";
import type { CheckedRequest } from "../../acpclient/request.js";
import type { Candidate, Candidates } from "../fallback.js";
import type { Identity } from "./folder.js";

/** All that the keeping of a task needs to know of it. */
export interface Subject extends Pick<CheckedRequest, "cwd" | "review"> {
  identity: Identity;
  /** What must not be stored. */
  secrets?(): string[];
}

export function subjectOf(candidates: Candidates): Subject {
  const { cwd, review } = candidates[0].request;
  const secrets = (): string[] =>
    candidates.flatMap(({ request: { env, mcpServers = [] } }) => [
      ...secretsIn({ ...process.env, ...env }),
      ...mcpServers.flatMap(secretsOfServer),
    ]);
  return { identity: identityOf(candidates[0]), cwd, review, secrets };
}

/** Limits, retries, fallbacks and keys are in neither fingerprint: they can change without making it another task. */
function identityOf({ resolved: { adapter }, request }: Candidate): Identity {
  const { prompt, cwd, model, effort, instructions, resume, apply, check, worktree, review, sandbox, trust } = request;
  const work = {
    ...{ agent: adapter.name, command: adapter.command, prompt, cwd, model, effort, instructions, resume },
    apply: apply || undefined,
    check: typeof check === "function" || check,
    worktree: typeof worktree === "object" && "id" in worktree ? worktree.id : worktree || undefined,
    schema: review?.brief.split("\n").at(-1),
    attachments: request.attachments?.map((one) =>
      typeof one === "string" ? one : Buffer.from(one.data).toString("base64"),
    ),
    env: Object.entries(request.env ?? {})
      .filter(([name, value]) => !holdsSecret(name, value))
      .sort(),
    servers: request.mcpServers?.map(({ name }) => name),
  };
  return { work: fingerprint(work), grants: fingerprint({ allow: rulesOf(request.allow), sandbox, trust }) };
}
