import type { Usage } from "../events.js";
import { addUsage } from "../result.js";
import { asWire } from "../wire/values.js";
import type { Spent } from "./budget.js";

/** What a turn has spent, from all that its agent tells along the way. */
export class Spending {
  toolCalls = 0;
  /** How full the context window was last said to be in this round. */
  contextUsed: number | undefined;
  /** This round's model calls, as the protocol's updates and the vendor's own signs tell of them. */
  #calls: { protocol?: Usage; vendor?: Usage } = {};
  /** Of the rounds that have ended. */
  #usage: Usage | undefined;
  /** Some model calls went uncounted. */
  #isPart = false;
  /** Each model call takes in the whole context, so the sum of its sizes is the least that this round has spent. */
  #earlierContexts = 0;
  #hasCalledAgain = false;

  /** Agents state the cost of the whole session. */
  sessionCost: number | undefined;

  /** `costBefore` is the session's cost at the turn's start, if it is known. */
  constructor(public costBefore: number | undefined) {
    this.sessionCost = costBefore;
  }

  /** This round's model calls, if the agent tells of each. It may do so in both ways. */
  get counted(): Usage | undefined {
    const { protocol, vendor } = this.#calls;
    return protocol || vendor ? ({ ...vendor, ...protocol } as Usage) : undefined;
  }

  addCall(source: "protocol" | "vendor", usage: Usage | undefined): void {
    this.#calls[source] = addUsage(this.#calls[source], usage);
  }

  get usage(): Usage | undefined {
    const tokens = this.#isPart ? undefined : this.#usage;
    const costUsd = this.#costUsd;
    return costUsd === undefined ? tokens : { inputTokens: 0, outputTokens: 0, totalTokens: 0, ...tokens, costUsd };
  }

  get totals(): Spent {
    const inRound = this.counted?.totalTokens ?? this.#earlierContexts + (this.contextUsed ?? 0);
    return {
      toolCalls: this.toolCalls,
      tokens: (this.#usage?.totalTokens ?? 0) + inRound,
      costUsd: this.#costUsd ?? 0,
    };
  }

  /** A total that has gone down was started afresh. One that stays at zero is that of a model with no known price. */
  get #costUsd(): number | undefined {
    const { costBefore, sessionCost } = this;
    const counted = addUsage(this.#usage, this.counted)?.costUsd;
    if (counted !== undefined || !sessionCost || costBefore === undefined || sessionCost === costBefore) return counted;
    return Number((sessionCost < costBefore ? sessionCost : sessionCost - costBefore).toPrecision(12));
  }

  /** Takes the cost that a resumed session states before its turn. */
  startFrom(cost: unknown): void {
    const { amount, currency } = asWire(cost);
    if (currency === "USD" && typeof amount === "number") this.costBefore = this.sessionCost = amount;
  }

  addContext(used: number): void {
    if (this.#hasCalledAgain && used !== this.contextUsed) this.#earlierContexts += this.contextUsed ?? 0;
    this.#hasCalledAgain &&= used === this.contextUsed;
    this.contextUsed = used;
  }

  /** Its result goes to the model in a further call. */
  endTool(): void {
    this.#hasCalledAgain = true;
  }

  /** `spent` is the round's own figure, if it has one. Without one, the estimate stays on the books. */
  endRound(spent: Usage | undefined, isPart: boolean): void {
    this.#isPart ||= isPart;
    this.#earlierContexts = spent && !isPart ? 0 : this.#earlierContexts + (this.contextUsed ?? 0);
    this.#usage = addUsage(this.#usage, spent);
    this.contextUsed = undefined;
    this.#calls = {};
  }
}
