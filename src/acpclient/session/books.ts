import type { Wire } from "../adapter.js";
import type { Failure } from "../errors.js";
import type { Usage } from "../events.js";
import { quotaHint } from "../model-failure.js";
import { addUsage } from "../result.js";
import type { Round } from "../turn/round.js";
import type { Transcript } from "../turn/transcript.js";
import { resetTimeIn, usageOf } from "../turn/usage.js";
import type { Connection } from "../wire/connection.js";

/** Books what each round of a session has spent, against the caller's budget and the vendor's quota. */
export class Books {
  /** The last `quota/status_update`. */
  quota: Wire = {};
  #usageSoFar: Usage | undefined;

  constructor(private readonly connection: Connection) {}

  /** Returns the round's failure, given its `ending` and what it has spent. */
  closeRound(round: Round, transcript: Transcript, ending: Failure | undefined): Failure | undefined {
    const { meter, spending } = transcript;
    this.#countUsage(round, transcript);
    const overspent = meter?.book(spending.totals);
    if (round.heard.cancelled) return ending ?? overspent;
    // An agent that stops at a ceiling of ours reports that as an error of its own.
    return ending ? (overspent ?? ending) : meter?.judge(spending.usage);
  }

  withResetTime(failure: Failure): Failure {
    const resetAt = failure.code === "quota" && !failure.resetAt && resetTimeIn(this.quota);
    return resetAt ? { ...failure, resetAt, hint: quotaHint(resetAt) } : failure;
  }

  #countUsage({ reply, heard }: Round, { spending }: Transcript): void {
    const { agentInfo: agent, launched } = this.connection;
    const { adapter } = launched;
    const { counted, contextUsed } = spending;
    const stated = usageOf(reply);
    const own = stated && adapter.cumulativeUsage ? addUsage(stated, this.#usageSoFar, -1) : stated;
    this.#usageSoFar = stated ?? this.#usageSoFar;
    const usage = counted ?? (own && own.totalTokens > 0 ? own : undefined);
    const mayBePart = usage && !counted && heard.usedTools;
    spending.endRound(usage, Boolean(mayBePart && adapter.countsLastCall?.({ usage, agent, contextUsed })));
  }
}
